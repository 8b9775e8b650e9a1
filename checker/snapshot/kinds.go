package snapshot

// The kinds of anomaly. [Kinds] says what each means.
const (
	AbortedRead    Kind = "aborted-read"
	StaleRead      Kind = "stale-read"
	FutureRead     Kind = "future-read"
	OwnWriteLost   Kind = "own-write-lost"
	InventedRead   Kind = "invented-read"
	LostUpdate     Kind = "lost-update"
	LockViolated   Kind = "lock-violated"
	PartialCommit  Kind = "partial-commit"
	TimestampOrder Kind = "timestamp-order"
)

// A KindInfo describes a kind of anomaly in one sentence.
type KindInfo struct {
	Kind    Kind
	Summary string
}

// Kinds lists every kind of anomaly that [Check] reports.
func Kinds() []KindInfo {
	return []KindInfo{
		{AbortedRead, "A read saw a value that only an aborted transaction wrote."},
		{StaleRead, "A read missed a commit, and saw an older version or nothing."},
		{FutureRead, "A read saw a version that was committed after its snapshot."},
		{OwnWriteLost, "A transaction did not see its own latest write."},
		{InventedRead, "A read saw a value that nobody committed, or a scan returned a row out of place."},
		{LostUpdate, "A transaction overwrote a commit that it should have conflicted with."},
		{LockViolated, "A foreign commit landed on a key that a transaction had locked but did not write."},
		{PartialCommit, "A transaction of unknown outcome was seen by one read and missed by another."},
		{TimestampOrder, "A timestamp was used twice, or contradicts the order in which things happened."},
	}
}
