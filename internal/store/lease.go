package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Leases is a folder of file locks, which tell other processes that a change is
// still being worked on. The system releases a lock when its process dies, and
// not while the machine sleeps, so no clock is involved. With no folder, no other process can ask.
type Leases string

// Leases returns those of the servers that share the state folder.
func (s *State) Leases() Leases { return Leases(s.file("running")) }

// Take holds a change's lease until release is called.
func (l Leases) Take(change string) (release func(), err error) {
	if l == "" {
		return func() {}, nil
	}
	lock := flock.New(filepath.Join(string(l), change))
	if err := errors.Join(os.MkdirAll(string(l), 0o700), lock.Lock()); err != nil {
		return nil, err
	}
	return func() { _, _ = lock.Unlock(), os.Remove(lock.Path()) }, nil // a file that stays is not held
}

// Held reports whether any process holds a change's lease.
func (l Leases) Held(change string) bool {
	if l == "" || !filepath.IsLocal(change) {
		return false
	}
	lock := flock.New(filepath.Join(string(l), change), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free {
		_, _ = lock.Unlock(), os.Remove(lock.Path()) // its server died
	}
	return !free && err == nil
}
