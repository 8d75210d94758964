package record

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Goal is what a run is to do with a node.
type Goal string

// The goals of a node.
const (
	GoalDrain    Goal = "drain"
	GoalReplace  Goal = "replace"
	GoalGiveBack Goal = "give-back" // a spare that the run added, and does not need
	GoalUncordon Goal = "uncordon"
)

// Node is one node of a drain, a replacement or a migration.
type Node struct {
	Name string `json:"name"`
	// ProviderID tells it from a later node of the same name.
	ProviderID  string `json:"providerId,omitempty"`
	Goal        Goal   `json:"goal"`
	WasCordoned bool   `json:"wasCordoned,omitempty"`
	WasDown     bool   `json:"wasDown,omitempty"`
	Drained     bool   `json:"drained,omitempty"`
}

// NodeOf begins the entry of a node.
func NodeOf(node model.Node, goal Goal) Node {
	return Node{Name: node.Name, ProviderID: node.ProviderID, Goal: goal, WasCordoned: node.Cordoned, WasDown: !node.Ready}
}

// In finds the node among those of an observation.
func (n Node) In(nodes []model.Node) (model.Node, bool) {
	i := slices.IndexFunc(nodes, func(node model.Node) bool { return node.Name == n.Name && node.ProviderID == n.ProviderID })
	if i < 0 {
		return model.Node{}, false
	}
	return nodes[i], true
}

// Spares is what a replacement knows of the nodes that it adds first.
type Spares struct {
	// FirstSize is the pool's before them. No removal takes it below that.
	FirstSize int `json:"firstSize"`
	// After is when the newest of its nodes was made, by the cluster's clock.
	After time.Time `json:"after,omitzero"`
	// Sorted means that those which no replacement needs have been picked out.
	Sorted bool `json:"sorted,omitempty"`
	// Replaced names the nodes that are gone.
	Replaced []string `json:"replaced,omitempty"`
}

// Migration is what the record of the old pool knows of a move into another.
type Migration struct {
	Into Member `json:"into"`
	// Size is how many nodes the new pool needs in all.
	Size  int `json:"size,omitempty"`
	Batch int `json:"batch"`
	// Unavailable counts the pods that each workload lacked beforehand.
	Unavailable map[string]int `json:"unavailable,omitempty"`
	// NodeLimit is the one that a NodePool had, if it had one.
	NodeLimit model.Count `json:"nodeLimit,omitzero"`
}

// NodeNames lists the nodes that have one of the goals.
func (r *Record) NodeNames(goals ...Goal) (names []string) {
	for _, node := range r.Nodes {
		if slices.Contains(goals, node.Goal) {
			names = append(names, node.Name)
		}
	}
	return names
}

// NodesShown is how many nodes one sentence names.
const NodesShown = 3

// Purpose says what a pool is frozen for, unless that is an upgrade or the freeze itself.
func (r *Record) Purpose() string {
	switch {
	case r.Migration != nil:
		return "a migration to " + r.Migration.Into.Name
	case r.FilledFrom != "":
		return "a migration from " + r.FilledFrom
	case r.Kind == KindReplace:
		return strings.TrimSuffix("a replacement of "+model.ListSome(r.NodeNames(GoalReplace), NodesShown), " of ")
	case r.Kind == KindDrain:
		return strings.TrimSuffix("a drain of "+model.ListSome(r.NodeNames(GoalDrain), NodesShown), " of ")
	}
	return ""
}

// EndWith says which commands end a drain or a migration that rests.
func (r *Record) EndWith() string {
	if r.Migration != nil {
		return fmt.Sprintf("`%s` opens it again, and `%s` shrinks it", r.Command("rollback"), r.FinishCommand())
	}
	if r.FilledFrom != "" {
		old := Subject{Ref: path.Dir(r.Ref) + "/" + r.FilledFrom}
		return fmt.Sprintf("that ends it; if it has stopped, run `%s` or `%s`", old.Command("resume"), old.Command("rollback"))
	}
	if r.Kind != KindDrain {
		return ""
	}
	return fmt.Sprintf("`%s` ends that", r.UncordonCommand())
}

// UncordonCommand gives back every node that a drain holds.
func (r *Record) UncordonCommand() string {
	names := r.NodeNames(GoalDrain)
	if len(names) == 0 || len(names) > NodesShown {
		return r.Command("abort")
	}
	for i, name := range names {
		names[i] = model.ShellWord(name)
	}
	return model.Program + " uncordon " + strings.Join(names, " ")
}

// FinishCommand shrinks the old pool of a migration.
func (r *Record) FinishCommand() string {
	return r.Command("migrate") + " " + model.ShellWord(path.Dir(r.Ref)+"/"+r.Migration.Into.Name) + " --finish --allow-shrink"
}

func (r *Record) hasPossibleNodes() bool {
	isUnknown := func(node Node) bool {
		return !slices.Contains([]Goal{GoalDrain, GoalReplace, GoalGiveBack, GoalUncordon}, node.Goal)
	}
	move := r.Migration
	isMove := move != nil && move.Batch > 0 && sizes(move.Size, move.NodeLimit.Or(0)) && slices.Contains(anyPool, move.Into.Type)
	return !slices.ContainsFunc(r.Nodes, isUnknown) && (r.Kind == KindMigrate) == isMove && (move == nil || isMove) &&
		(r.Kind != KindReplace || (r.Spares != nil && sizes(r.Spares.FirstSize)))
}

// WaysOn returns the command that carries a stopped run on, and the one that undoes it.
func (r *Record) WaysOn() []string {
	switch {
	case r.Migration == nil:
		return []string{r.Command("resume"), r.Command("abort")}
	case cmp.Or(r.FailedIn, r.Phase) == model.PhaseShrink:
		return []string{r.FinishCommand(), r.Command("rollback")}
	}
	return []string{r.Command("resume"), r.Command("rollback")}
}
