package world

import (
	"time"

	"github.com/txnsim/txnsim/sim"
)

// Ping asks whether a machine can be reached, as a transport's health check does, and fails as Call would.
// It takes a round trip, or the whole timeout if a link is cut or the machine is paused. It sends no message,
// so no rule catches it, and a flaky network does not lose it. It looks at the other machine directly, which
// sim.Pending.CommutesWith does not allow for.
func (h *Host) Ping(t *sim.Task, to Addr, timeout time.Duration) error {
	w := h.machine.world
	target := w.machines[to]
	silent := h.machine.link(to).cut || target.link(h.Addr()).cut || target.host != nil && target.host.Paused()
	if silent {
		t.Sleep(timeout)
		return ErrTimeout
	}
	t.Sleep(2 * latency(h.machine.source, w.config.NetworkLatency))
	if target.host == nil {
		return ErrRefused
	}
	return nil
}
