package shrink

func (z *shrinker) search() {
	for before := ""; before != z.s.String(); {
		before = z.s.String()
		z.removeSteps()
		z.removeSetUp()
	}
}
