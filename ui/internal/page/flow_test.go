package page

import (
	"errors"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
)

func TestAFlowTakesOnlyTheReplyThatItAwaits(t *testing.T) {
	var flow Flow
	reply := func(int64) tea.Msg { return nil }
	flow.Await("first", reply)
	first := flow.requestID
	flow.Await("second", reply)
	second := flow.requestID
	if flow.Answered(first, nil) || flow.Loading != "second" {
		t.Errorf("an earlier reply was taken: %+v", flow)
	}
	if flow.Answered(second, errors.New("no")) || flow.Loading != "" || flow.Problem != "no" {
		t.Errorf("a failure is not shown: %+v", flow)
	}
	flow.Await("third", reply)
	third := flow.requestID
	flow.Cancel()
	if flow.Answered(third, nil) {
		t.Error("a reply was taken after the way back")
	}
}
