package config

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/txn"
)

func TestTheDefaultsAsTextGiveDefault(t *testing.T) {
	var c Config
	for _, s := range Settings() {
		if err := c.Set(s.Name, s.Default); err != nil {
			t.Error(err)
		}
	}
	if c != Default() {
		t.Errorf("got %+v\nwant %+v", c, Default())
	}
}

func TestEveryFieldHasOneSetting(t *testing.T) {
	var c Config
	bound := map[uintptr]int{}
	for _, s := range c.settings() {
		bound[reflect.ValueOf(s.field).FieldByName("to").Pointer()]++
	}
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		for i := range v.NumField() {
			switch f, name := v.Field(i), v.Type().Field(i).Name; {
			case name == "Defects", name == "StaleReads":
			case f.Kind() == reflect.Struct:
				walk(f)
			case bound[f.Addr().Pointer()] != 1:
				t.Errorf("%s has %d settings", name, bound[f.Addr().Pointer()])
			}
		}
	}
	walk(reflect.ValueOf(&c).Elem())
}

func TestSet(t *testing.T) {
	for text, change := range map[string]func(*Config){
		"LOCKS=Pipelined":          func(c *Config) { c.Locks = txn.Pipelined },
		"transfer-fence=never":     func(c *Config) { c.TransferFence = FenceNever },
		"network-reorder=TRUE":     func(c *Config) { c.World.Reorder = true },
		"memlock-peer-limit=2KiB":  func(c *Config) { c.MemlockPeerLimit = 2048 },
		"memlock-store-limit=1 kb": func(c *Config) { c.MemlockStoreLimit = 1000 },
		"short-value-limit=0":      func(c *Config) { c.ShortValueLimit = 0 },
		"heartbeat-interval=20s":   func(c *Config) { c.HeartbeatInterval = 20 * time.Second },
		"stage-latency=0":          func(c *Config) { c.World.StageLatency = 0 },
		"raft-log-limit=2":         func(c *Config) { c.RaftLogLimit = 2 },
	} {
		got, want := Default(), Default()
		change(&want)
		name, value, _ := strings.Cut(text, "=")
		if err := got.Set(name, value); err != nil || got != want {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
}

func TestSetRefusesAndChangesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"locks=memory":            "persistent, pipelined or in-memory",
		"invariants=":             "true or false",
		"rpc-timeout=0s":          "from 1ms to 24h",
		"gc-life-time=-1s":        "from 0s",
		"lock-ttl=25h":            "to 24h",
		"raft-tick=9ms":           "from 10ms to 10s",
		"network-latency=0":       "from 1µs to 1s",
		"raft-log-limit=1":        "from 2",
		"gc-scan-limit=0":         "from 1",
		"batch-size=0":            "from 1B to 1TiB",
		"journal-limit=15EiB":     "to 1TiB",
		"memlock-peer-limit=-1KB": "a size",
	} {
		c := Default()
		name, value, _ := strings.Cut(text, "=")
		if err := c.Set(name, value); err == nil || !strings.Contains(err.Error(), want) || c != Default() {
			t.Errorf("%s gives %v, want %q and no change", text, err, want)
		}
	}
	if err := new(Config).Set("lock", "x"); !errors.Is(err, ErrUnknown) {
		t.Errorf("an unknown name gives %v", err)
	}
}
