package transcript

// A Phrased step has words of its own, so no narrator need know of it.
type Phrased interface {
	// Phrase says what the step does, as it would follow "asks to": "split its Region at k".
	Phrase() string
}
