package kube

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestAListOfPodsIsReadWholeOrNotAtAll(t *testing.T) {
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "42"}, Items: make([]corev1.Pod, 2)}
	list.Items[0].Name, list.Items[1].Name = "first", "second"
	for _, format := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), format)
		encoded, err := runtime.Encode(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), list)
		if err != nil {
			t.Fatal(err)
		}
		for length := range len(encoded) + 1 {
			var names []string
			from := bufio.NewReader(bytes.NewReader(encoded[:length]))
			meta, err := decodeList(from, podList("", 0), func(pod *corev1.Pod) { names = append(names, pod.Name) })
			whole := meta.ResourceVersion == "42" && slices.Equal(names, []string{"first", "second"})
			if (err == nil) != whole || (length == len(encoded) && !whole) {
				t.Errorf("%s, %d of %d bytes: got %v at %q, and %v", format, length, len(encoded), names, meta.ResourceVersion, err)
			}
		}
	}
}

func TestANodeLosesOnlyItsImagesAndManagedFields(t *testing.T) {
	want := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"long": strings.Repeat("x", 300)}},
		Spec:       corev1.NodeSpec{Unschedulable: true},
		Status:     corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: "b"}, VolumesInUse: []corev1.UniqueVolumeName{"c"}},
	}
	whole := want
	whole.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
	whole.Status.Images = []corev1.ContainerImage{{Names: []string{"d"}}, {Names: []string{"e"}}}
	encoded, _ := whole.Marshal()
	wanted, _ := want.Marshal()
	if got := unreadOfNode.appendRest(nil, encoded); !bytes.Equal(got, wanted) {
		t.Errorf("got %q, want %q", got, wanted)
	}
	if new(corev1.Node).Unmarshal(unreadOfNode.appendRest(nil, encoded[:len(encoded)-1])) == nil {
		t.Error("a node that is cut off was decoded")
	}
}
