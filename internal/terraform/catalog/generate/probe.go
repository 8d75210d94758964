package main

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// trial is a configuration to plan. Without a state, the plan creates the resource.
type trial struct {
	config config
	state  map[string]any
	// result is nil if the provider refused.
	result *tfjson.Change
}

// probe returns a row of the table for each argument.
func probe(ctx context.Context, tf *tofu, arguments []*argument) (string, error) {
	created, err := create(ctx, tf, arguments)
	if err != nil {
		return "", err
	}
	var all []*trial
	byArgument := map[*argument][3]*trial{}
	for _, a := range arguments {
		trials := trialsOf(a, created)
		byArgument[a] = trials
		all = append(all, slices.DeleteFunc(trials[:], func(t *trial) bool { return t == nil })...)
	}
	if err := tf.planAll(ctx, all); err != nil {
		return "", err
	}
	var rows strings.Builder
	for _, a := range arguments {
		trials := byArgument[a]
		added, changed, removed := effectOf(trials[0], a), effectOf(trials[1], a), effectOf(trials[2], a)
		switch {
		case a.required:
			added, removed = "-", "-"
		case removed == "?" && a.attribute != nil && a.attribute.Computed:
			removed = "none"
		}
		if a.attribute == nil {
			changed = "-"
		}
		row := strings.Join([]string{a.String(), a.shape(), added, changed, removed, defaultOf(a, created)}, "\t")
		rows.WriteString(strings.TrimSpace(row) + "\n")
	}
	return rows.String(), nil
}

// creations holds the plans that create a resource, by the text of its configuration.
type creations map[string]*trial

// create plans each configuration from nothing, which gives a state with the provider's own defaults.
func create(ctx context.Context, tf *tofu, arguments []*argument) (creations, error) {
	created := creations{}
	var all []*trial
	for _, a := range arguments {
		for _, c := range []config{configWith(a), configWithout(a)} {
			if created[c.String()] == nil {
				created[c.String()] = &trial{config: c}
				all = append(all, created[c.String()])
			}
		}
	}
	return created, tf.planAll(ctx, all)
}

// stateOf returns a copy that the caller may change, or nil.
func (c creations) stateOf(of config) map[string]any {
	result := c[of.String()].result
	if result == nil {
		return nil
	}
	var state map[string]any
	text, _ := json.Marshal(result.After)
	_ = json.Unmarshal(text, &state)
	state["id"] = "abc"
	for a := range of.set {
		fillComputed(state, a)
	}
	return state
}

// fillComputed gives a block's computed attributes a value, as an apply would. Left null, they plan as changed.
func fillComputed(state map[string]any, block *argument) {
	for _, a := range block.children {
		object := blockOf(state, a)
		if object != nil && object[a.name] == nil && (a.attribute == nil || a.attribute.Computed) {
			object[a.name] = a.zero()
		}
	}
}

// trialsOf add, change and remove an argument. One that cannot be tried is nil.
// A switch counts as added when it goes on, and as changed when it goes off.
func trialsOf(a *argument, created creations) [3]*trial {
	with, without := configWith(a), configWithout(a)
	from := func(before config, value any, after config) *trial {
		state := created.stateOf(before)
		block := blockOf(state, a)
		if block == nil {
			return nil
		}
		if a.attribute != nil {
			block[a.name] = value
		}
		return &trial{config: after, state: state}
	}
	var added, changed, removed *trial
	var other any
	if a.attribute != nil {
		other = a.holding(a.otherValue())
		changed = from(with, other, with)
	}
	if a.value == true && changed != nil {
		changed.config = configWith(a)
		changed.config.set[a] = false
	}
	if !without.has(a) {
		added = from(without, a.zero(), with)
		removed = from(with, notTheDefault(a, other, created), without)
	}
	return [3]*trial{added, changed, removed}
}

func notTheDefault(a *argument, value any, created creations) any {
	switch text, _ := json.Marshal(value); {
	case string(text) != defaultOf(a, created):
		return value
	case value == true:
		return false
	}
	return a.holding(a.value)
}

// blockOf returns the object in a resource's state that holds an argument, or nil.
func blockOf(state any, a *argument) map[string]any {
	block, _ := state.(map[string]any)
	for _, step := range a.parent.steps() {
		nested := block[step]
		if list, _ := nested.([]any); len(list) > 0 {
			nested = list[0]
		}
		block, _ = nested.(map[string]any)
	}
	return block
}

// defaultOf is the JSON of what the provider puts in for an attribute that is left out, or empty.
func defaultOf(a *argument, created creations) string {
	without := configWithout(a)
	value := blockOf(created.stateOf(without), a)[a.name]
	if a.attribute == nil || a.attribute.Computed || without.has(a) || isZero(value) {
		return ""
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func isZero(value any) bool {
	text, _ := json.Marshal(value)
	return slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, string(text))
}

// effectOf is "?" where the plan failed, or replaces the resource for another reason.
func effectOf(t *trial, a *argument) string {
	if t == nil || t.result == nil {
		return "?"
	}
	before, after := blockOf(t.result.Before, a)[a.name], blockOf(t.result.After, a)[a.name]
	unchanged := reflect.DeepEqual(before, after) || (isZero(before) && isZero(after))
	if a.attribute == nil {
		// A block that stays in the plan is one that the provider fills in.
		unchanged = isZero(before) == isZero(after)
	}
	switch {
	case slices.ContainsFunc(t.result.ReplacePaths, a.isOnPath):
		return "replace"
	case t.result.Actions.Replace():
		return "?"
	case t.result.Actions.NoOp(), unchanged && blockOf(t.result.AfterUnknown, a)[a.name] != true:
		return "none"
	}
	return "update"
}

// isOnPath reports whether one of a plan's replace_paths leads to the argument, or into it.
func (a *argument) isOnPath(path any) bool {
	var names string
	steps, _ := path.([]any)
	for _, step := range steps {
		if name, isName := step.(string); isName {
			names += name + "."
		}
	}
	own := strings.Join(a.steps(), ".") + "."
	return strings.HasPrefix(own, names) || strings.HasPrefix(names, own)
}
