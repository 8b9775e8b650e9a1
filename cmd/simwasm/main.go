//go:build js && wasm

// Simwasm is the playground's simulator. It runs in a browser's worker, and serves one request at a time.
//
// It gives the worker two functions: serve, which takes a playground.Request as JSON, and stop. It calls the worker's
// report with each line of progress, and its reply with a playground.Reply as JSON.
package main

import (
	"context"
	"encoding/json"
	"syscall/js"
	"time"

	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/scenarios/playground"
)

// pauseEvery is how long the work goes on before it lets the worker read its messages.
const pauseEvery = 100 * time.Millisecond

// A pausing context lets the worker's event loop run now and then, when the work asks whether it should stop.
// Go has the worker's only thread until every goroutine waits, so no request to stop could arrive otherwise.
type pausing struct {
	context.Context
	lastPause time.Time
	// progress is the newest line that has not been reported.
	progress string
}

func (p *pausing) Err() error {
	if time.Since(p.lastPause) >= pauseEvery {
		if p.progress != "" {
			js.Global().Call("report", p.progress)
			p.progress = ""
		}
		time.Sleep(time.Millisecond)
		p.lastPause = time.Now()
	}
	return p.Context.Err()
}

func serve(ctx context.Context, message string) {
	var request playground.Request
	var reply playground.Reply
	if err := json.Unmarshal([]byte(message), &request); err != nil {
		reply.Mistake = &playground.Mistake{Message: err.Error()}
	} else {
		work := &pausing{Context: ctx, lastPause: time.Now()}
		reply = playground.Serve(work, request, func(line string) { work.progress = line })
	}
	text, err := json.Marshal(reply)
	if err != nil {
		panic(err)
	}
	js.Global().Call("reply", string(text))
}

func main() {
	heap.Pace()
	stop := func() {}
	js.Global().Set("serve", js.FuncOf(func(_ js.Value, args []js.Value) any {
		ctx, cancel := context.WithCancel(context.Background())
		stop = cancel
		go serve(ctx, args[0].String())
		return nil
	}))
	js.Global().Set("stop", js.FuncOf(func(js.Value, []js.Value) any {
		stop()
		return nil
	}))
	select {}
}
