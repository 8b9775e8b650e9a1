package client

import (
	"cmp"

	"github.com/txnsim/txnsim/txn"
)

// fairLocks is the workaround for late-fair-lock-hides-commit. client-go's prewrite says at which for-update timestamp
// it expects a lock only if a fair request took that lock. This has it say so for the transaction's other locks too.
//
// It has the for-update timestamp of each such lock, by the transaction's start. It stays empty without the workaround.
type fairLocks map[txn.Timestamp]map[txn.Key]txn.Timestamp

// follow starts to note the locks of a transaction that has made a fair request.
func (f fairLocks) follow(start txn.Timestamp) {
	if f[start] == nil {
		f[start] = map[txn.Key]txn.Timestamp{}
	}
}

func (f fairLocks) learn(response *txn.Response) {
	acquire, locks := response.Request.Command.(*txn.AcquirePessimisticLock)
	if !locks || acquire.Force || response.Err != nil || f[acquire.Start] == nil {
		return
	}
	granted := f[acquire.Start]
	for _, key := range acquire.Keys {
		granted[key] = max(granted[key], acquire.ForUpdate)
	}
}

func (f fairLocks) expect(prewrite *txn.Prewrite) {
	granted := f[prewrite.Start]
	for i, key := range prewrite.Keys {
		if m := &prewrite.Mutations[i]; m.Action == txn.DoPessimisticCheck {
			m.ExpectForUpdate = cmp.Or(m.ExpectForUpdate, granted[key])
		}
	}
}
