package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

// unknownValue passes every validation, since no plan knows it.
const unknownValue = "${terraform_data.later.id}"

// config is one resource: the arguments that it sets, with the value of each attribute.
type config struct {
	resource *argument
	set      map[*argument]any
}

// configWith is the least that a resource needs in order to set an argument.
func configWith(a *argument) config { return leastConfig(a, nil) }

// configWithout has the argument's block, and not the argument.
func configWithout(a *argument) config { return leastConfig(a.parent, a) }

func leastConfig(wanted, unwanted *argument) config {
	c := config{resource: wanted.resource(), set: map[*argument]any{}}
	c.add(wanted)
	for before := 0; before != len(c.set); {
		before = len(c.set)
		c.choose(c.resource, unwanted)
	}
	return c
}

func (c config) has(a *argument) bool {
	_, set := c.set[a]
	return set
}

func (c config) add(a *argument) {
	if a == nil || c.has(a) {
		return
	}
	c.set[a] = a.value
	c.add(a.parent)
	for _, needed := range a.needs {
		c.add(needed)
	}
	for _, child := range a.children {
		if child.required {
			c.add(child)
		}
	}
}

// choose adds one argument of each group from which a block has none yet.
func (c config) choose(block, unwanted *argument) {
	fits := func(a *argument) bool { return a != unwanted && !slices.ContainsFunc(a.conflicts, c.has) }
	for _, group := range block.choices {
		if i := slices.IndexFunc(group, fits); i >= 0 && !slices.ContainsFunc(group, c.has) {
			c.add(group[i])
		}
	}
	for _, child := range block.children {
		if c.has(child) {
			c.choose(child, unwanted)
		}
	}
}

// line is a line of HCL, and the argument that an error there is about.
type line struct {
	text     string
	argument *argument
}

func (c config) lines(name string) []line {
	return c.blockLines(fmt.Sprintf("resource %q %q", c.resource.name, name), c.resource)
}

func (c config) blockLines(header string, block *argument) []line {
	lines := []line{{header + " {", block}}
	for _, child := range block.children {
		switch {
		case !c.has(child):
		case child.attribute == nil:
			lines = append(lines, c.blockLines(child.name, child)...)
		default:
			// A JSON value is an HCL value too.
			value, _ := json.Marshal(child.holding(c.set[child]))
			lines = append(lines, line{child.name + " = " + string(value), child})
		}
	}
	return append(lines, line{"}", block})
}

func (c config) String() string {
	var text string
	for _, l := range c.lines("this") {
		text += l.text + "\n"
	}
	return text
}
