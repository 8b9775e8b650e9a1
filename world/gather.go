package world

import (
	"errors"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// ErrTooFew is the error of a Gather that can no longer get its replies. The request may still take effect anywhere.
var ErrTooFew = errors.New("too few replies")

// Gather calls several machines at once, and makes the task wait for the first need replies.
func (h *Host) Gather(t *sim.Task, to []Addr, request Message, need int, timeout time.Duration) ([]Message, error) {
	var replies []Message
	mayFail := len(to) - need
	decided := func() bool { return len(replies) >= need || mayFail < 0 }
	for _, addr := range to {
		h.Go(func(child *sim.Task) {
			reply, err := h.Call(child, addr, request, timeout)
			switch {
			case decided():
				return // t has gone on, and must not be woken from some other wait
			case err != nil:
				mayFail--
			default:
				replies = append(replies, reply)
			}
			t.Wake()
		})
	}
	for !decided() {
		t.Park()
	}
	if mayFail < 0 {
		return nil, ErrTooFew
	}
	return replies, nil
}
