package txn

import (
	"unsafe"

	"github.com/txnsim/txnsim/sim"
)

// A CommandName is a kind of command.
type CommandName uint8

// The commands. CmdFlushLocks is a leader's own: it proposes its in-memory locks.
const (
	CmdGet CommandName = iota
	CmdBatchGet
	CmdScan
	CmdAcquirePessimisticLock
	CmdPessimisticRollback
	CmdPrewrite
	CmdCommit
	CmdRollback
	CmdCleanup
	CmdCheckTxnStatus
	CmdTxnHeartBeat
	CmdCheckSecondaryLocks
	CmdResolveLock
	CmdScanLock
	CmdGC
	CmdDeleteRange
	CmdFlushLocks
)

var commandNames = [...]string{
	"Get", "BatchGet", "Scan", "AcquirePessimisticLock", "PessimisticRollback", "Prewrite", "Commit", "Rollback",
	"Cleanup", "CheckTxnStatus", "TxnHeartBeat", "CheckSecondaryLocks", "ResolveLock", "ScanLock", "GC", "DeleteRange", "FlushLocks",
}

func (n CommandName) String() string { return commandNames[n] }

// CommandPoints are the moments in a command's life at which a fault can catch it.
type CommandPoints struct{ Request, Snapshot, Execute, Propose, Reply sim.Point }

var commandPoints = func() (points [CmdFlushLocks]CommandPoints) {
	for i := range points {
		name := CommandName(i).String()
		points[i] = CommandPoints{
			Request:  sim.NewPoint(sim.Message, name+".request", "the request reaches a store"),
			Snapshot: sim.NewPoint(sim.Stage, name+".snapshot", "latched, with nothing read yet"),
			Execute:  sim.NewPoint(sim.Stage, name+".execute", "stamped with its term and version, and not yet run"),
			Propose:  sim.NewPoint(sim.Stage, name+".propose", "run, and not yet proposed or put in the table"),
			Reply:    sim.NewPoint(sim.Message, name+".reply", "the reply reaches the client"),
		}
	}
	return points
}()

// Points returns the points of commands of that name.
func (n CommandName) Points() *CommandPoints { return &commandPoints[n] }

// Name implements Command.
func (c *Read) Name() CommandName {
	switch len(c.Keys) {
	case 0:
		return CmdScan
	case 1:
		return CmdGet
	}
	return CmdBatchGet
}

// Subject implements Command.
func (c *Read) Subject() ([]Key, Timestamp) { return c.Keys, c.TS }

// Name implements Command.
func (*AcquirePessimisticLock) Name() CommandName { return CmdAcquirePessimisticLock }

// Subject implements Command.
func (c *AcquirePessimisticLock) Subject() ([]Key, Timestamp) { return c.Keys, c.Start }

// Name implements Command.
func (*PessimisticRollback) Name() CommandName { return CmdPessimisticRollback }

// Subject implements Command.
func (c *PessimisticRollback) Subject() ([]Key, Timestamp) { return c.Keys, c.Start }

// Name implements Command.
func (*Prewrite) Name() CommandName { return CmdPrewrite }

// Subject implements Command.
func (c *Prewrite) Subject() ([]Key, Timestamp) { return c.Keys, c.Start }

// Name implements Command.
func (*Commit) Name() CommandName { return CmdCommit }

// Subject implements Command.
func (c *Commit) Subject() ([]Key, Timestamp) { return c.Keys, c.Start }

// Name implements Command.
func (*Rollback) Name() CommandName { return CmdRollback }

// Subject implements Command.
func (c *Rollback) Subject() ([]Key, Timestamp) { return c.Keys, c.Start }

// Name implements Command.
func (*Cleanup) Name() CommandName { return CmdCleanup }

// Subject implements Command.
func (c *Cleanup) Subject() ([]Key, Timestamp) { return only(&c.Key), c.Start }

// Name implements Command.
func (*CheckTxnStatus) Name() CommandName { return CmdCheckTxnStatus }

// Subject implements Command.
func (c *CheckTxnStatus) Subject() ([]Key, Timestamp) { return only(&c.Primary), c.Start }

// Name implements Command.
func (*TxnHeartBeat) Name() CommandName { return CmdTxnHeartBeat }

// Subject implements Command.
func (c *TxnHeartBeat) Subject() ([]Key, Timestamp) { return only(&c.Primary), c.Start }

// Name implements Command.
func (*CheckSecondaryLocks) Name() CommandName { return CmdCheckSecondaryLocks }

// Subject implements Command.
func (c *CheckSecondaryLocks) Subject() ([]Key, Timestamp) { return c.Keys, c.Start }

// Name implements Command.
func (*ResolveLock) Name() CommandName { return CmdResolveLock }

// Subject implements Command.
func (c *ResolveLock) Subject() ([]Key, Timestamp) { return c.Keys, c.Txns[0].Start }

// Name implements Command.
func (*ScanLock) Name() CommandName { return CmdScanLock }

// Subject implements Command.
func (c *ScanLock) Subject() ([]Key, Timestamp) { return nil, c.MaxStart }

// Name implements Command.
func (*GC) Name() CommandName { return CmdGC }

// Subject implements Command.
func (c *GC) Subject() ([]Key, Timestamp) { return only(&c.Key), c.SafePoint }

// Name implements Command.
func (*DeleteRange) Name() CommandName { return CmdDeleteRange }

// Subject implements Command.
func (c *DeleteRange) Subject() ([]Key, Timestamp) { return nil, c.SafePoint }

// only returns a list of one key, without a copy. Subject is asked at every step of a request.
func only(key *Key) []Key { return unsafe.Slice(key, 1) }
