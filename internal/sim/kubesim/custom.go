package kubesim

import (
	"encoding/json"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/sim"
)

// Custom is a custom resource on the wire.
type Custom struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     sim.Object        `json:"spec"`
	Status   sim.Object        `json:"status,omitempty"`
}

// ListCustom answers with those of the objects that the request selects.
func ListCustom(cluster *sim.Cluster, call sim.Call, of metav1.TypeMeta, objects []Custom) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		var selected []Custom
		for _, object := range objects {
			if sel.labels.Matches(labels.Set(object.Metadata.Labels)) {
				selected = append(selected, object)
			}
		}
		return list(&server{cluster: cluster}, call, of, selected, func(object Custom) Custom { return object })
	})
}

// ApplyPatch applies a request's JSON patch to an object, with the API server's own library, and decodes the result.
// It reports false, with the refusal, if the patch does not apply or names another resourceVersion.
func ApplyPatch(call sim.Call, resource string, stored Custom, into any) (refusal sim.Reply, ok bool) {
	if call.Header.Get("Content-Type") != string(types.JSONPatchType) {
		return refuse(call, http.StatusUnsupportedMediaType, "only a JSON patch is simulated"), false
	}
	patch, err := jsonpatch.DecodePatch(call.Payload)
	if err != nil {
		return refuse(call, http.StatusBadRequest, err.Error()), false
	}
	text, _ := json.Marshal(stored)
	text, err = patch.Apply(text)
	if err != nil {
		return Invalid("the server rejected our request due to an error in our request"), false
	}
	var patched Custom
	if json.Unmarshal(text, &patched) != nil || json.Unmarshal(text, into) != nil {
		return Invalid("a field of " + resource + " has the wrong type"), false
	}
	if patched.Metadata.ResourceVersion != stored.Metadata.ResourceVersion {
		return modified(call, resource), false
	}
	return sim.Reply{}, true
}

// Invalid refuses an object that fails validation.
func Invalid(message string) sim.Reply {
	return failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, message)
}

// Refuse words an error as the API server does.
func Refuse(call sim.Call, status int, message string) sim.Reply {
	return refuse(call, status, message)
}

// NotFound answers for an object that does not exist.
func NotFound(call sim.Call, resource string) sim.Reply { return notFound(call, resource) }
