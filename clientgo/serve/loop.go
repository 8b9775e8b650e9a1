package serve

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// loop runs each event once the wall clock has reached it, and each function of the inbox as it comes.
func (s *server) loop(ctx context.Context) error {
	const longestSleep = time.Second
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		if err := s.catchUp(); err != nil || s.env.Sim.Stopped() {
			return err
		}
		s.reportViolation()
		wait := longestSleep
		if next, found := s.env.Sim.Next(); found {
			wait = min(wait, next-time.Since(s.origin))
		}
		if wait <= shortestSleep && len(s.inbox) == 0 {
			continue
		}
		timer.Reset(wait)
		select {
		case <-ctx.Done():
		case <-timer.C:
		case f := <-s.inbox:
			// The function must see the present, or its messages would arrive before they were sent.
			if err := s.catchUp(); err != nil {
				return err
			}
			f()
			for range len(s.inbox) {
				(<-s.inbox)()
			}
		}
	}
	return nil
}

// shortestSleep is how early an event may run. An idle Go program wakes from a shorter sleep a whole millisecond late,
// which would be the cost of each message and each sync, however low the latencies were set.
const shortestSleep = 100 * time.Microsecond

// catchUp brings simulated time up to the wall clock.
func (s *server) catchUp() error {
	now := time.Since(s.origin)
	for {
		next, found := s.env.Sim.Next()
		if !found || next > now+shortestSleep {
			s.env.Sim.AdvanceTo(now)
			return nil
		}
		ran, err := s.env.Sim.Step()
		if !ran || err != nil {
			return err
		}
	}
}

func (s *server) reportViolation() {
	if s.violation != "" {
		return
	}
	s.violation = s.gateway.Violation()
	if s.violation != "" {
		s.Say("violation: " + s.violation)
	}
}

func (s *server) isStopped() bool {
	select {
	case <-s.stopped:
		return true
	default:
		return false
	}
}

// post hands the loop a function.
func (s *server) post(ctx context.Context, f func()) error {
	select {
	case s.inbox <- f:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.stopped:
		return errStopped
	}
}

// A job is work for a task of one machine.
type job struct {
	machine string
	work    func(*sim.Task) error
	// done is called once, by the loop, with the work's error. It must not block.
	done func(error)
}

// start hands the loop a job. It waits only while too many are under way.
func (s *server) start(ctx context.Context, j job) error {
	select {
	case s.calls <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.stopped:
		return errStopped
	}
	err := s.post(ctx, func() { s.run(j) })
	if err != nil {
		<-s.calls
	}
	return err
}

func (s *server) run(j job) {
	outcome := world.ErrRefused // stands if the machine is down, or crashes before the work ends
	finish := func() {
		<-s.calls
		j.done(outcome)
	}
	host := s.env.World.Machine(j.machine).Host()
	// A task that a pause keeps from starting would be lost in a crash, and its token with it.
	if host == nil || host.Paused() {
		finish()
		return
	}
	host.Go(func(t *sim.Task) {
		defer finish()
		outcome = j.work(t)
	})
}

// await runs work in a task of a machine, and returns its result, or an error with gRPC's status.
func await[T any](ctx context.Context, s *server, machine string, work func(*sim.Task) (T, error)) (T, error) {
	var result, none T
	ended := make(chan error, 1)
	err := s.start(ctx, job{
		machine: machine,
		work: func(t *sim.Task) (err error) {
			result, err = work(t)
			return err
		},
		done: func(err error) { ended <- err },
	})
	if err != nil {
		return none, statusOf(err)
	}
	select {
	case err := <-ended:
		return result, statusOf(err)
	case <-ctx.Done():
		return none, statusOf(ctx.Err())
	case <-s.stopped:
		return none, statusOf(errStopped)
	}
}

// longestCall is how long a call waits for a reply that the simulated network may have lost. It is client-go's longest timeout for a read.
const longestCall = time.Minute

// patience returns how long the simulated call for a request should wait.
func patience(ctx context.Context) time.Duration {
	if deadline, set := ctx.Deadline(); set {
		return min(time.Until(deadline), longestCall)
	}
	return longestCall
}

// statusOf gives an error the code that a client would get from a real cluster.
func statusOf(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	code := codes.Unavailable
	switch {
	case errors.Is(err, wire.ErrUnimplemented):
		code = codes.Unimplemented
	case errors.Is(err, wire.ErrMalformed):
		code = codes.InvalidArgument
	case errors.Is(err, world.ErrTimeout), errors.Is(err, context.DeadlineExceeded):
		code = codes.DeadlineExceeded
	case errors.Is(err, context.Canceled):
		code = codes.Canceled
	}
	return status.Error(code, err.Error())
}
