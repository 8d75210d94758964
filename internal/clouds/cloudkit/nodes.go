package cloudkit

import (
	"cmp"

	"github.com/poolguard/poolguard/internal/model"
)

var taintEffects = map[string]string{"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}

// Taint takes an effect in Kubernetes' spelling, or in the capitals of AWS and Google.
func Taint(key, value, effect string) model.Taint {
	return model.Taint{Key: key, Value: value, Effect: cmp.Or(taintEffects[effect], effect)}
}

var noLabels = map[string]string{}

// Labels is for a cloud that declares node labels, and leaves the field out if there are none.
func Labels(declared map[string]string) map[string]string {
	if declared == nil {
		return noLabels
	}
	return declared
}
