package world

import "github.com/txnsim/txnsim/sim"

type (
	// An envelope is a message on its way.
	envelope struct {
		id       PacketID
		from, to *Machine
		message  Message // nil for a refusal
		call     callRef
		isReply  bool
	}

	// These are an envelope as the Handler of each step of its delivery, which saves allocating one.
	arrivedEnvelope envelope // it has crossed the link, and goes to the gate
	openedEnvelope  envelope // its receiver is running, and takes it
)

func (a *arrivedEnvelope) Fire() {
	e := (*envelope)(a)
	if e.message != nil {
		label := e.message.Label()
		if !e.to.world.Sim.Pass(label.Point, label.Content.With(uint64(e.to.Addr)), e) {
			e.trace(Intercepted)
			return
		}
	}
	e.Fire()
}

func (a *arrivedEnvelope) Describe() sim.Description { return (*envelope)(a).Describe() }

func (e *envelope) Site() sim.Site {
	var label Label
	if e.message != nil {
		label = e.message.Label()
	}
	return sim.Site{Point: label.Point, At: e.to.Name, From: e.from.Name, Subject: label.Subject}
}

// Describe says that a delivery is the receiver's event.
func (e *envelope) Describe() sim.Description {
	return sim.Description{Machine: e.to.Name, Site: e.Site(), HasPoint: e.message != nil, InOrder: !e.to.world.config.Reorder}
}

// Fire delivers e to the program that its machine runs now, even if that has restarted since e was sent.
func (e *envelope) Fire() {
	if h := e.to.host; h != nil {
		h.proceed((*openedEnvelope)(e))
		return
	}
	e.trace(Lost)
	if e.call.call != nil && !e.isReply {
		e.to.post(e.from.Addr, nil, e.call, true)
	}
}

func (o *openedEnvelope) Fire() {
	e := (*envelope)(o)
	w, h := e.to.world, e.to.host
	e.trace(Delivered)
	if e.isReply {
		e.call.finish(h, e.message)
	} else if h.receiver != nil {
		h.tapReceived(e.from.Addr, e.message)
		h.receiver.Receive(Sender{e.from.Addr, e.call}, e.message)
	}
	w.spare.Return(e)
}

// MessageOf returns the message that a passage delivers, or nil if it is a stage.
func MessageOf(passage sim.Handler) Message {
	if e, ok := passage.(*envelope); ok {
		return e.message
	}
	return nil
}

// IsUnawaitedReply reports whether a passage delivers a reply whose caller has stopped waiting, or has crashed.
func IsUnawaitedReply(passage sim.Handler) bool {
	e, ok := passage.(*envelope)
	return ok && e.isReply && !e.call.awaitedBy(e.to.host)
}

// Duplicate returns a copy of e. Nobody waits for the reply to a copied request.
func (e *envelope) Duplicate() sim.Handler {
	twin := *e
	e.to.world.packets++
	twin.id = e.to.world.packets
	if !twin.isReply {
		twin.call = callRef{}
	}
	twin.trace(Copied)
	return &twin
}

func (e *envelope) trace(fate Fate) {
	if e.to.world.network.Traced() {
		e.emit(fate)
	}
}

// emit is apart from trace so that the compiler can inline that.
func (e *envelope) emit(fate Fate) {
	if e.message != nil {
		e.to.world.Sim.Emit(Packet{e.id, e.from.Name, e.to.Name, e.message, fate})
	}
}
