package reader

import (
	"context"
	"time"
)

// Poll asks until the answer is yes, and gives up when the limit has passed.
func Poll(ctx context.Context, limit time.Duration, done func(context.Context) bool) bool {
	ctx, cancel := context.WithTimeout(forgetSilence(ctx), limit)
	defer cancel()
	for pause := 20 * time.Millisecond; !done(ctx); pause = min(2*pause, time.Second) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
