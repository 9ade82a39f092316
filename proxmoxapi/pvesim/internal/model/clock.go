package model

import "time"

// A Clock is how far the cluster's time is ahead of the machine's.
type Clock time.Duration

func (c Clock) Now() time.Time                  { return time.Now().Add(time.Duration(c)) }
func (c Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c Clock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }
