package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"time"
)

// ErrNotWaiting is returned for a plan that is unknown, expired, used or declined.
var ErrNotWaiting = errors.New("no such plan is waiting: it has expired, or has been used or declined")

// A Pending plan is one that waits for a person, who may be in another process.
type Pending struct {
	ID      string
	Cluster string // its ID
	Caller  string
	Summary string
	Body    []byte // the plan, without its secrets
	// Text is what the person reads. One with a command is not stored, and its server gives it at TextURL.
	Text, TextURL string
	Expires       time.Time

	Approval     Approval // empty until a person has said yes
	ApprovedHash string
}

// Hash names a plan together with the text that was shown for it.
func (p Pending) Hash(shown string) string {
	return fmt.Sprintf("%x", sha256.Sum256(slices.Concat(p.Body, []byte{0}, []byte(shown))))
}

// Offer puts a plan up for approval.
func (s *State) Offer(ctx context.Context, p Pending) error {
	if _, err := s.exec(ctx, "DELETE FROM approvals WHERE expires <= ?", time.Now().UnixMilli()); err != nil {
		return err
	}
	_, err := s.exec(ctx, "INSERT INTO approvals (plan, cluster, caller, summary, body, text, text_url, expires) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		p.ID, p.Cluster, p.Caller, p.Summary, string(p.Body), p.Text, p.TextURL, p.Expires.UnixMilli())
	return err
}

// Waiting lists the plans that have not expired, the oldest first. With an ID it has only that one, or fails with [ErrNotWaiting].
func (s *State) Waiting(ctx context.Context, id string) ([]Pending, error) {
	all, err := s.pending(ctx, "? IN ('', plan)", id)
	if err == nil && id != "" && len(all) == 0 {
		err = ErrNotWaiting
	}
	return all, err
}

// ApprovedPlans lists the waiting plans that a person has said yes to.
func (s *State) ApprovedPlans(ctx context.Context) ([]Pending, error) {
	return s.pending(ctx, "approved_how != ?", "")
}

func (s *State) pending(ctx context.Context, where, value string) ([]Pending, error) {
	db, err := s.database(ctx)
	if err != nil {
		return nil, err
	}
	query := `SELECT plan, cluster, caller, summary, body, text, text_url, expires, approved_how, approved_by, approved_hash
		FROM approvals WHERE expires > ? AND ` + where + " ORDER BY expires"
	var all []Pending
	err = eachRow(ctx, db, query, []any{time.Now().UnixMilli(), value}, func(scan func(...any) error) error {
		var p Pending
		var expires int64
		err := scan(&p.ID, &p.Cluster, &p.Caller, &p.Summary, &p.Body, &p.Text, &p.TextURL, &expires, &p.Approval.How, &p.Approval.By, &p.ApprovedHash)
		p.Expires = time.UnixMilli(expires)
		all = append(all, p)
		return err
	})
	return all, err
}

// Approve records a person's yes to the plan and text with this hash.
func (s *State) Approve(ctx context.Context, id, hash string, approval Approval) error {
	return waited(s.exec(ctx, "UPDATE approvals SET approved_how = ?, approved_by = ?, approved_hash = ? WHERE plan = ? AND expires > ?",
		approval.How, approval.By, hash, id, time.Now().UnixMilli()))
}

// Withdraw removes a plan that is used or declined. Of callers that race for it, all but one get [ErrNotWaiting].
func (s *State) Withdraw(ctx context.Context, id string) error {
	return waited(s.exec(ctx, "DELETE FROM approvals WHERE plan = ?", id))
}

func waited(changed int64, err error) error {
	if err == nil && changed == 0 {
		return ErrNotWaiting
	}
	return err
}

// Person names the user of this process, for the history.
func Person() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return "unknown user"
}
