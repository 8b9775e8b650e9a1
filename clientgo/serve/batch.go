package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/tikvpb"
	"google.golang.org/grpc/status"

	"github.com/txnsim/txnsim/clientgo/wire"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A batchStream is one call of BatchCommands. Its requests run side by side, and each is answered when it ends.
type batchStream struct {
	*storeService
	// unsent has a token for each request whose answer has not left, so a client that does not read is made to wait.
	unsent chan struct{}
	// answers has room for them all, so the loop never waits. Its items are small, since each client opens a dozen streams.
	answers chan *answer
}

// An answer ends one request of a batch.
type answer struct {
	id uint64
	// reply is nil if the simulated network lost the request or its reply. The client then waits for its own timeout.
	reply    func() *tikvpb.BatchCommandsResponse_Response
	feedback bool
	// broken ends the stream, as a real connection would have ended.
	broken error
}

const mostUnsent = 1 << 11

func (s *storeService) BatchCommands(stream tikvpb.Tikv_BatchCommandsServer) error {
	b := &batchStream{storeService: s, unsent: make(chan struct{}, mostUnsent), answers: make(chan *answer, mostUnsent)}
	received := make(chan error, 1)
	go func() { received <- b.receive(stream) }()
	// After the client has closed its side, it is still owed its answers.
	for received != nil || len(b.unsent) > 0 {
		select {
		case first := <-b.answers:
			if err := b.send(stream, first); err != nil {
				return statusOf(err)
			}
		case err := <-received:
			if !errors.Is(err, io.EOF) {
				return statusOf(err)
			}
			received = nil
		case <-stream.Context().Done():
			return statusOf(stream.Context().Err())
		}
	}
	return nil
}

func (b *batchStream) receive(stream tikvpb.Tikv_BatchCommandsServer) error {
	ctx := stream.Context()
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		if len(batch.Requests) != len(batch.RequestIds) {
			return fmt.Errorf("%w: a batch has %d requests and %d IDs", wire.ErrMalformed, len(batch.Requests), len(batch.RequestIds))
		}
		for i, request := range batch.Requests {
			select {
			case b.unsent <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
			if err := b.begin(ctx, batch.RequestIds[i], request); err != nil {
				return err
			}
		}
	}
}

// healthySlowScore is the slow score of a store that has no slow requests.
const healthySlowScore = 1

// send sends one answer, with those that are waiting behind it.
func (b *batchStream) send(stream tikvpb.Tikv_BatchCommandsServer, first *answer) error {
	answers := []*answer{first}
	for range len(b.answers) {
		answers = append(answers, <-b.answers)
	}
	batch := new(tikvpb.BatchCommandsResponse)
	for _, a := range answers {
		<-b.unsent
		if a.broken != nil {
			return a.broken
		}
		if a.reply != nil {
			batch.RequestIds = append(batch.RequestIds, a.id)
			batch.Responses = append(batch.Responses, a.reply())
		}
		if a.feedback {
			batch.HealthFeedback = b.healthFeedback()
		}
	}
	if len(batch.Responses) == 0 {
		return nil
	}
	return stream.Send(batch)
}

func (s *storeService) healthFeedback() *kvrpcpb.HealthFeedback {
	return &kvrpcpb.HealthFeedback{StoreId: uint64(s.id), FeedbackSeqNo: s.server.feedbacks.Add(1), SlowScore: healthySlowScore}
}

func (s *storeService) GetHealthFeedback(context.Context, *kvrpcpb.GetHealthFeedbackRequest) (*kvrpcpb.GetHealthFeedbackResponse, error) {
	return &kvrpcpb.GetHealthFeedbackResponse{HealthFeedback: s.healthFeedback()}, nil
}

// begin starts one request. Its error is the stream's.
func (b *batchStream) begin(ctx context.Context, id uint64, request *tikvpb.BatchCommandsRequest_Request) error {
	kind, known := batchKinds()[reflect.TypeOf(request.GetCmd())]
	if !known {
		return fmt.Errorf("%w a command of a batch that it does not know", wire.ErrUnimplemented)
	}
	answerWith := func(reply any) *answer {
		return &answer{id: id, reply: func() *tikvpb.BatchCommandsResponse_Response { return kind.wrap(reply) }}
	}
	switch message := reflect.ValueOf(request.Cmd).Elem().Field(0).Interface().(type) {
	case *tikvpb.BatchCommandsEmptyRequest:
		b.answers <- answerWith(&tikvpb.BatchCommandsEmptyResponse{TestId: message.GetTestId()})
	case *kvrpcpb.GetHealthFeedbackRequest:
		a := answerWith(&kvrpcpb.GetHealthFeedbackResponse{HealthFeedback: b.healthFeedback()})
		a.feedback = true
		b.answers <- a
	case wire.Request:
		call, err := translate(message)
		if err == nil {
			return b.server.start(ctx, b.job(id, kind, call))
		}
		refusal, possible := kind.refusal(statusOf(err))
		if !possible {
			return err
		}
		b.answers <- answerWith(refusal)
	default:
		return fmt.Errorf("%w %T", wire.ErrUnimplemented, message)
	}
	return nil
}

func (b *batchStream) job(id uint64, kind batchKind, call wire.Call) job {
	var response *txn.Response
	return job{
		machine: script.Gateway,
		work: func(t *sim.Task) (err error) {
			response, err = b.server.gateway.Call(t, b.id, call.Request, longestCall)
			return err
		},
		done: func(err error) {
			a := &answer{id: id}
			switch {
			case err == nil:
				a.reply = func() *tikvpb.BatchCommandsResponse_Response { return kind.wrap(call.Reply(response)) }
			case !errors.Is(err, world.ErrTimeout):
				a.broken = err
			}
			b.answers <- a
		},
	}
}

// A batchKind is the type in which a batch carries the reply to one kind of request. Its only field is the reply.
type batchKind struct{ wrapper reflect.Type }

// batchKinds pairs the three dozen kinds of request and reply that kvproto generates, by their names.
var batchKinds = sync.OnceValue(func() map[reflect.Type]batchKind {
	replies := map[string]reflect.Type{}
	for _, wrapper := range new(tikvpb.BatchCommandsResponse_Response).XXX_OneofWrappers() {
		t := reflect.TypeOf(wrapper).Elem()
		replies[strings.TrimPrefix(t.Name(), "BatchCommandsResponse_Response_")] = t
	}
	kinds := map[reflect.Type]batchKind{}
	for _, wrapper := range new(tikvpb.BatchCommandsRequest_Request).XXX_OneofWrappers() {
		t := reflect.TypeOf(wrapper)
		if reply, found := replies[strings.TrimPrefix(t.Elem().Name(), "BatchCommandsRequest_Request_")]; found {
			kinds[t] = batchKind{reply}
		}
	}
	return kinds
})

func (k batchKind) wrap(reply any) *tikvpb.BatchCommandsResponse_Response {
	wrapper := reflect.New(k.wrapper)
	wrapper.Elem().Field(0).Set(reflect.ValueOf(reply))
	response := new(tikvpb.BatchCommandsResponse_Response)
	reflect.ValueOf(&response.Cmd).Elem().Set(wrapper)
	return response
}

// refusal returns a reply that holds only an error, if replies of this kind have a field for one. A request in a batch
// has no status of its own. To end the stream would fail its neighbours, and the client would try again in vain.
func (k batchKind) refusal(err error) (reply any, possible bool) {
	text := fmt.Sprintf("%s: %s", status.Code(err), status.Convert(err).Message())
	abort := &kvrpcpb.KeyError{Abort: text}
	message := reflect.New(k.wrapper.Field(0).Type.Elem())
	for _, name := range []string{"Error", "Errors", "OtherError"} {
		field := message.Elem().FieldByName(name)
		for _, form := range []any{abort, []*kvrpcpb.KeyError{abort}, text} {
			if field.IsValid() && field.Type() == reflect.TypeOf(form) {
				field.Set(reflect.ValueOf(form))
				return message.Interface(), true
			}
		}
	}
	return nil, false
}
