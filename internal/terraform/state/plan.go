package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Plan is the changes of a saved plan.
type Plan struct {
	Name    string
	Changes []Change
}

// Change is what a plan does to one managed instance.
type Change struct {
	Address, Type string
	Fate          tfmodel.Fate
	// Updates means that the instance is changed in place.
	Updates bool
	// Forced are the dotted paths of the arguments that force a replacement.
	Forced []string
	wire   *tfjson.Change
}

// Before is the instance as the plan read it.
func (c Change) Before() cty.Value { return toValue(c.wire.Before, nil, c.wire.BeforeSensitive) }

// After is the instance as the plan leaves it.
func (c Change) After() cty.Value {
	return toValue(c.wire.After, c.wire.AfterUnknown, c.wire.AfterSensitive)
}

// Latest is After, or Before for an instance that the plan destroys.
func (c Change) Latest() cty.Value {
	if c.Fate == tfmodel.FateDestroyed {
		return c.Before()
	}
	return c.After()
}

// ParsePlan reads what `terraform show -json PLAN` prints.
func ParsePlan(name string, text []byte) (*Plan, error) {
	const expected = "the output of `terraform show -json PLANFILE`"
	if bytes.HasPrefix(text, []byte("PK")) {
		return nil, inputError(name, 0, "is a binary plan; pass %s", expected)
	}
	// Only these parts are decoded: the rest repeats them, at several times the size.
	var wire struct {
		FormatVersion   string                   `json:"format_version"`
		PlannedValues   *struct{}                `json:"planned_values"`
		ResourceChanges []*tfjson.ResourceChange `json:"resource_changes"`
		Errored         bool
	}
	if err := json.Unmarshal(text, &wire); err != nil {
		return nil, jsonError(name, text, err, expected)
	}
	switch {
	case wire.FormatVersion == "", wire.PlannedValues == nil && wire.ResourceChanges == nil:
		return nil, inputError(name, 0, "holds no plan; expected %s", expected)
	case (&tfjson.Plan{FormatVersion: wire.FormatVersion}).Validate() != nil:
		return nil, inputError(name, 0, "has a plan format that this poolguard does not read; upgrade poolguard")
	case wire.Errored:
		return nil, inputError(name, 0, "is a plan that failed part way, so it proves nothing; fix the error and plan again")
	}
	plan := &Plan{Name: name}
	for _, change := range wire.ResourceChanges {
		if !isManagedChange(change) {
			continue
		}
		plan.Changes = append(plan.Changes, Change{
			Address: change.Address, Type: change.Type, Fate: fateOf(change.Change.Actions),
			Updates: change.Change.Actions.Update(), Forced: dottedPaths(change.Change.ReplacePaths), wire: change.Change,
		})
	}
	return plan, nil
}

// isManagedChange is false for data sources, deposed objects and resources that Terraform only forgets.
func isManagedChange(change *tfjson.ResourceChange) bool {
	if change == nil || change.Change == nil {
		return false
	}
	return change.Mode != tfjson.DataResourceMode && change.DeposedKey == "" && !change.Change.Actions.Forget()
}

func fateOf(actions tfjson.Actions) tfmodel.Fate {
	switch {
	case actions.Replace():
		return tfmodel.FateReplaced
	case actions.Delete():
		return tfmodel.FateDestroyed
	case actions.Create():
		return tfmodel.FateCreated
	}
	return tfmodel.FateKept
}

func dottedPaths(wire []any) []string {
	var paths []string
	for _, path := range wire {
		steps, _ := path.([]any)
		words := make([]string, len(steps))
		for i, step := range steps {
			words[i] = fmt.Sprint(step)
		}
		paths = append(paths, strings.Join(words, "."))
	}
	return paths
}
