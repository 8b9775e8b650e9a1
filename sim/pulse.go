package sim

import "sync/atomic"

// A Pulse shows another goroutine how far a run has come. Nothing in the run reads it.
type Pulse struct {
	// at is one more than the time, or zero while no events are being run.
	at atomic.Int64 //simvet:ignore it is shared only with a watcher outside the run
}

// Read returns the simulated time as it was when the present batch of events began. Running is false before Run and after it.
func (p *Pulse) Read() (now Time, running bool) {
	at := p.at.Load() //simvet:ignore only a watcher outside the run reads it
	return Time(at - 1), at != 0
}

// SetPulse makes Run keep a pulse up to date. It may be nil.
func (s *Sim) SetPulse(p *Pulse) { s.pulse = p }

func (p *Pulse) beat(now Time) {
	if p != nil {
		p.at.Store(int64(now) + 1) //simvet:ignore nothing in the run reads it
	}
}

func (p *Pulse) end() { p.beat(-1) }
