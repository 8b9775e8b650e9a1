package fuzz

// A search knows only the kind of each failure, and one kind may have several causes, as one cause may give several kinds.
// Triage sorts the failing seeds into bugs. Shrinking costs a thousand runs, so it shrinks the lowest seeds, and gives
// each other seed a few runs to show whether it fits one of those. A seed that fits none is shrunk in its turn.

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// mostShrunk bounds the work. The first seed of a kind that fits no bug is shrunk even beyond it.
	mostShrunk = 12
	// shrunkAtOnce is the same under any number of jobs, and so the report is too.
	shrunkAtOnce = 2
	// samplesPerBug is how many seeds of a bug are shrunk, if no defect names it. A whole run does so much
	// that it may fit one bug and fail for another, and only shrinking shows that.
	samplesPerBug = 3
)

// A bug is a report, and the seeds that it has been given so far.
type bug struct {
	Failure
	// knownAs is the file of Campaign.Known that it is, if it is one.
	knownAs string
	samples int
	// alike has what the shrunk seeds do that have joined it. Each is a local minimum of its own, and may be the nearest to the next.
	alike []*Behavior
}

// needsShrinking reports whether a seed must be shrunk to count as this bug. A whole run can look like a known bug
// and fail for a new one, and the campaign would then pass.
func (b *bug) needsShrinking() bool { return b.knownAs != "" && !b.Behavior.named() }

type triage struct {
	target  Target
	program string
	jobs    int
	bugs    []*bug
	waiting []*failingSeed
	// shrunk has the kind of each seed that has been shrunk.
	shrunk []string
}

// triage replaces the report's failures, one for each kind, with one for each bug.
func (c Campaign) triage(ctx context.Context, r *Report, shrinkTime time.Duration) {
	t := &triage{target: r.Target, program: c.program(r.Target), jobs: c.jobs(), bugs: c.knownBugs(ctx, r.Target)}
	t.list(r.Failures)
	// An interrupt ends the shrinking, but each seed of a batch is still reported.
	reduce := func(_ context.Context, seed *failingSeed) Failure {
		return t.target.reduce(ctx, seed.Failure, seed.plan(t.target), shrinkTime)
	}
	for {
		t.compare(ctx)
		batch := t.nextBatch(ctx)
		if batch == nil {
			break
		}
		for f := range inOrder(context.WithoutCancel(ctx), t.jobs, slices.Values(batch), reduce) {
			t.addShrunk(f)
		}
	}
	for _, seed := range t.waiting {
		b := cmp.Or(seed.fits, t.newBugOfKind(seed.Kind))
		if b == nil || b.needsShrinking() {
			r.Uncompared++
			continue
		}
		b.absorb(seed.Failure)
	}
	t.report(r)
}

func (t *triage) list(byKind []Failure) {
	for _, f := range byKind {
		for _, seed := range f.Seeds {
			t.waiting = append(t.waiting, &failingSeed{Failure: failureOf(seed, f.Violation, t.target.Replay(t.program, seed))})
		}
	}
	slices.SortFunc(t.waiting, func(a, b *failingSeed) int { return cmp.Compare(a.Seed, b.Seed) })
}

// compare holds each seed that fits no bug yet to the bugs so far.
func (t *triage) compare(ctx context.Context) {
	if len(t.bugs) == 0 {
		return
	}
	compared := func(ctx context.Context, seed *failingSeed) failingSeed {
		if seed.fits != nil {
			return *seed
		}
		return seed.compared(ctx, t.target, t.program, t.bugs)
	}
	for i, seed := range slices.Collect(inOrder(ctx, t.jobs, slices.Values(t.waiting), compared)) {
		*t.waiting[i] = seed
	}
}

// nextBatch takes the seeds to shrink next: the lowest that fit no bug, and after those, further samples of the bugs.
// It takes one seed of a kind, and one sample of a bug, since each result may settle the others.
func (t *triage) nextBatch(ctx context.Context) (batch []*failingSeed) {
	affordable := func() bool { return len(t.shrunk) < mostShrunk && ctx.Err() == nil }
	take := func(wanted func(*failingSeed) bool) {
		t.waiting = slices.DeleteFunc(t.waiting, func(seed *failingSeed) bool {
			kindTaken := slices.ContainsFunc(batch, func(taken *failingSeed) bool { return taken.Kind == seed.Kind })
			if len(batch) == shrunkAtOnce || kindTaken || !wanted(seed) {
				return false
			}
			if seed.fits != nil {
				seed.fits.samples++
			}
			t.shrunk = append(t.shrunk, seed.Kind)
			batch = append(batch, seed)
			return true
		})
	}
	take(func(seed *failingSeed) bool {
		return seed.fits == nil && (!slices.Contains(t.shrunk, seed.Kind) || affordable() && seed.Kind != KindDiverged)
	})
	take(func(seed *failingSeed) bool {
		b := seed.fits
		return affordable() && b != nil && (b.needsShrinking() || b.samples < samplesPerBug && !b.Behavior.named())
	})
	return batch
}

// is demands more of a known bug than a likeness, because a wrong match would turn a failure into a pass.
func (b *bug) is(shrunk *Behavior) bool {
	if b.knownAs == "" {
		return b.Behavior.sameBug(shrunk) || slices.ContainsFunc(b.alike, shrunk.sameBug)
	}
	return b.Behavior.sameBug(shrunk) && (b.Behavior.named() || b.Behavior.within(shrunk))
}

func (t *triage) addShrunk(f Failure) {
	for _, b := range t.bugs {
		if f.Behavior != nil && b.Behavior != nil && b.is(f.Behavior) {
			b.alike = append(b.alike, b.Behavior, f.Behavior)
			b.absorb(f)
			return
		}
	}
	// A seed that could not be shrunk shows nothing that would tell it from another of its kind.
	if b := t.newBugOfKind(f.Kind); b != nil && f.Behavior == nil {
		b.absorb(f)
		return
	}
	t.bugs = append(t.bugs, &bug{Failure: f, samples: 1})
}

// newBugOfKind returns the first bug that has a run of that kind, or nil. It is never a known one:
// a seed counts as known only if something shows that it is.
func (t *triage) newBugOfKind(kind string) *bug {
	for _, b := range t.bugs {
		if b.knownAs == "" && b.Kinds[kind] > 0 {
			return b
		}
	}
	return nil
}

// report also accounts for the runs that were too many to list, and so were compared with nothing.
func (t *triage) report(r *Report) {
	for _, f := range r.Failures {
		unlisted := f.Count - len(f.Seeds)
		if b := t.newBugOfKind(f.Kind); b != nil {
			b.Count += unlisted
			b.Kinds[f.Kind] += unlisted
		} else {
			r.Uncompared += unlisted
		}
	}
	r.Failures = []Failure{}
	for _, b := range t.bugs {
		if b.knownAs == "" {
			r.Failures = append(r.Failures, b.Failure)
		} else {
			r.addKnown(Known{File: b.knownAs, Fails: b.Behavior != nil, Count: b.Count, Seeds: b.Seeds})
		}
	}
	sortBySeed(r.Failures)
	r.decide()
}
