package corpus

import (
	"testing"

	"github.com/txnsim/txnsim/sim"
)

// drawStory asks a varying number of questions, and then one more.
func drawStory(c sim.Choices, length int) (ending int) {
	for range length {
		c.IntN(3)
	}
	return c.IntN(1000)
}

func TestAnAnswerStaysWithItsQuestionWhenEarlierOnesChange(t *testing.T) {
	var tape Tape
	endings := map[int]bool{}
	for seed := range sim.Seed(10) {
		player := &Player{tape: tape, played: Tape{}, random: seed.Stream("test")}
		endings[drawStory(player, player.random.IntN(10))] = true
		tape = player.Played()
	}
	if len(endings) != 1 {
		t.Errorf("the endings are %v", endings)
	}
}

func TestARunIsWorthLessOnceWhatItDidIsCommon(t *testing.T) {
	first, second := &tally{weight: 1, runs: 1}, &tally{weight: 1, runs: 5}
	all := population{
		{tape: Tape{1: nil}, signals: []*tally{first}},
		{tape: Tape{2: nil}, signals: []*tally{second}},
	}
	random := sim.Seed(1).Stream("test")
	if _, picked := all.pick(random)[1]; !picked {
		t.Error("the run with the rarer signal was not picked")
	}
	first.runs = 50
	if _, picked := all.pick(random)[2]; !picked {
		t.Error("it was picked again, though its signal is now common")
	}
}
