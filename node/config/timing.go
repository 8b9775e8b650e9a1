package config

import (
	"fmt"
	"time"
)

// LongestRaftTick is the most that raft-tick can be set to.
const LongestRaftTick = 10 * time.Second

// What one write passes through: to the leader and back, to a follower and back, a sync that is already
// under way and then its own on either store, and the stages of the scheduler and of apply.
const (
	hopsPerWrite   = 4
	syncsPerWrite  = 3
	stagesPerWrite = 6
)

// WriteLatency returns about the longest that a client waits for one write, with no fault and no contention.
func (c *Config) WriteLatency() time.Duration {
	w := c.World
	return hopsPerWrite*w.NetworkLatency + syncsPerWrite*w.DiskLatency + stagesPerWrite*w.StageLatency
}

// RoomyTick returns the shortest raft-tick that leaves every timeout a wide margin.
// Four writes then fit within half a tick, which is the shortest rpc-timeout that the generator draws.
func (c *Config) RoomyTick() time.Duration {
	const writesPerTick = 8
	return writesPerTick * c.WriteLatency()
}

// TimeoutTooShort says which timeout the latencies can exceed with no fault at all, or returns "".
// Under such settings a correct cluster may never finish its work.
func (c *Config) TimeoutTooShort() string {
	write := c.WriteLatency()
	for _, timeout := range []struct {
		name         string
		value, needs time.Duration
	}{
		// A request may queue behind another for its latches.
		{"rpc-timeout", c.RPCTimeout, 2 * write},
		{"raft-tick", c.RaftTick, write},
		{"command-deadline", c.CommandDeadline, write / 2},
	} {
		if timeout.value < timeout.needs {
			return fmt.Sprintf("%s=%s is too short for the latencies, which need %s or more", timeout.name, timeout.value, timeout.needs)
		}
	}
	return ""
}
