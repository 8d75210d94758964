package terraform

import (
	"regexp"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// plainPath matches the JMESPath expressions that only step through keys and indexes.
var plainPath = regexp.MustCompile(`^\w+(\.\w+|\[\d+\])*$`)

var dottedSteps = strings.NewReplacer("[", ".", "]", "")

// compareTriggers compares what an azapi resource itself lists as replacing it.
func (d *difference) compareTriggers(want, was view, takesCluster bool) {
	setting, values := want.setting(catalog.TriggerValues)
	// The provider takes null, on either side, for no trigger.
	if old := was.value(catalog.TriggerValues); !values.Null() && !old.Null() {
		d.addIfChanged(tfmodel.Change{Setting: setting, TakesCluster: takesCluster}, values, old)
	}
	listed, paths := want.setting(catalog.TriggerPaths)
	if paths.Null() {
		return
	}
	body, oldBody := want.value("body").Decoded(), was.value("body").Decoded()
	for _, path := range paths.Strings() {
		if !plainPath.MatchString(path) {
			listed.Doubt = &tfmodel.Doubt{Reason: "it holds a query that only the provider evaluates"}
			continue
		}
		steps := dottedSteps.Replace(path)
		change := tfmodel.Change{TakesCluster: takesCluster}
		change.Setting, _ = want.setting("body." + steps)
		d.addIfChanged(change, valueAt(body, steps), valueAt(oldBody, steps))
	}
	if unchanged := body.Known() && body.Equal(oldBody); listed.Doubt != nil && !unchanged {
		d.unsure = append(d.unsure, tfmodel.Change{Setting: listed, TakesCluster: takesCluster})
	}
}

func valueAt(value tfvalue.Value, dottedPath string) tfvalue.Value {
	for step := range strings.SplitSeq(dottedPath, ".") {
		value = value.At(step)
	}
	return value
}

func (d *difference) addIfChanged(change tfmodel.Change, value, old tfvalue.Value) {
	change.Doubt = doubtOf(value.Cause)
	switch {
	case change.Ignored || !old.Known():
		return
	case !value.Known():
		d.unsure = append(d.unsure, change)
	case !value.Equal(old):
		if _, plain := old.Text(); plain && !old.Secret && !value.Secret {
			change.Was = literal(old)
		}
		d.changes = append(d.changes, change)
	}
}
