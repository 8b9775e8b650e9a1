package world

import (
	"errors"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// The ways in which a call fails. After either, the request may still have taken effect, or take it later.
var (
	ErrTimeout = errors.New("no reply in time")
	ErrRefused = errors.New("connection refused")
)

// A call is a task's wait for a reply. Calls are reused, so a message names one by a callRef.
type call struct {
	host   *Host
	task   *sim.Task
	serial uint32 // tells a late reply from the one that is awaited
	done   bool
	reply  Message // nil if the call was refused
}

type callRef struct {
	call   *call
	serial uint32
}

// A cancellableCall is an open call whose caller may stop waiting by itself.
type cancellableCall struct {
	call    *call
	request Message
	waits   func() bool
}

// Call sends a request, and makes the task wait for its reply.
func (h *Host) Call(t *sim.Task, to Addr, request Message, timeout time.Duration) (Message, error) {
	return h.CallFor(t, to, request, timeout, nil)
}

// CallFor is Call on behalf of a caller that may stop waiting by itself. If waits is set, and false when the reply
// comes, then nobody has received that reply, and the taps see a call with none.
func (h *Host) CallFor(t *sim.Task, to Addr, request Message, timeout time.Duration, waits func() bool) (Message, error) {
	c := h.calls.Take()
	c.host, c.task, c.done, c.reply = h, t, false, nil
	began := h.Sim().Now()
	h.tapSent(to, request, true)
	h.post(to, request, callRef{c, c.serial}, false)
	if waits != nil {
		h.cancellable = append(h.cancellable, cancellableCall{c, request, waits})
	}
	deadline := began + timeout
	for inTime := true; inTime && !c.done; {
		inTime = t.ParkFor(deadline - h.Sim().Now())
	}
	c.serial++
	h.calls.Return(c)
	received := c.reply
	if waits != nil {
		h.cancellable = slices.DeleteFunc(h.cancellable, func(each cancellableCall) bool { return each.call == c })
		if !waits() {
			received = nil
		}
	}
	h.tapReturned(to, request, received, began)
	switch {
	case !c.done:
		return nil, ErrTimeout
	case c.reply == nil:
		return nil, ErrRefused
	}
	return c.reply, nil
}

// Cancelled returns the requests that have had no reply yet, and whose callers have stopped waiting. It is for checkers:
// a real connection would show those cancellations.
func (h *Host) Cancelled() (requests []Message) {
	for _, each := range h.cancellable {
		if !each.waits() {
			requests = append(requests, each.request)
		}
	}
	return requests
}

// Reply answers a call. The reply to any other message goes nowhere.
func (h *Host) Reply(to Sender, m Message) {
	h.tapReplied(to.Addr, m)
	if to.call.call != nil {
		h.post(to.Addr, m, to.call, true)
	}
}

// awaitedBy is false once the caller has crashed, timed out or had a reply.
func (r callRef) awaitedBy(receiver *Host) bool {
	return r.call.host == receiver && r.call.serial == r.serial && !r.call.done
}

func (r callRef) finish(receiver *Host, reply Message) {
	if r.awaitedBy(receiver) {
		r.call.done, r.call.reply = true, reply
		r.call.task.Wake()
	}
}
