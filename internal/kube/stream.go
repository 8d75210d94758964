package kube

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/poolguard/poolguard/internal/transport"
)

// eachCachedPod lists pods from the API server's cache, which spares etcd a scan of them all. Such
// a list cannot be paged, and client-go would hold it whole, so it is decoded a pod at a time.
// It returns where a watch should begin.
func (c *Client) eachCachedPod(ctx context.Context, selector string, timeout time.Duration, visit func(*corev1.Pod)) (string, error) {
	return call(ctx, c, timeout, "listing pods", func(ctx context.Context) (string, error) {
		request := c.core.RESTClient().Get().Resource("pods").Param("fieldSelector", selector).Param("resourceVersion", "0")
		body, err := request.SetHeader("Accept", runtime.ContentTypeProtobuf+", "+runtime.ContentTypeJSON).Stream(ctx)
		if err != nil {
			return "", err
		}
		defer body.Close()
		version, err := decodePodList(bufio.NewReaderSize(body, 64<<10), visit)
		if err != nil && ctx.Err() == nil {
			return "", transport.Errorf(transport.Unavailable, "the reply from %s is not a whole list of pods", c.Address)
		}
		return version, err
	})
}

var protobufMagic = []byte("k8s\x00")

// The numbers of the fields in runtime.Unknown, which wraps every protobuf reply, and in a list.
const (
	wrappedField  = 2
	metadataField = 1
	itemField     = 2
	// largestField is far above what etcd stores for one object.
	largestField = 16 << 20
)

var errNotAList = errors.New("not a list of pods")

func decodePodList(from *bufio.Reader, visit func(*corev1.Pod)) (version string, err error) {
	if magic, _ := from.Peek(len(protobufMagic)); !bytes.Equal(magic, protobufMagic) {
		return decodeJSONPodList(from, visit)
	}
	_, _ = from.Discard(len(protobufMagic)) // they were just peeked at
	for {
		field, size, err := nextField(from)
		if err != nil {
			return "", err
		}
		if field == wrappedField {
			return decodeProtobufPods(&io.LimitedReader{R: from, N: size}, visit)
		}
		if _, err := io.CopyN(io.Discard, from, size); err != nil {
			return "", err
		}
	}
}

func decodeProtobufPods(list *io.LimitedReader, visit func(*corev1.Pod)) (version string, err error) {
	from := bufio.NewReader(list)
	var meta metav1.ListMeta
	var message []byte
	for {
		field, size, err := nextField(from)
		if errors.Is(err, io.EOF) && list.N == 0 {
			return meta.ResourceVersion, nil
		}
		if err != nil || size > largestField {
			return "", cmp.Or(err, errNotAList)
		}
		message = slices.Grow(message[:0], int(size))[:size]
		if _, err := io.ReadFull(from, message); err != nil {
			return "", err
		}
		switch field {
		case metadataField:
			err = meta.Unmarshal(message)
		case itemField:
			var pod corev1.Pod
			if err = pod.Unmarshal(message); err == nil {
				visit(&pod)
			}
		}
		if err != nil {
			return "", err
		}
	}
}

// nextField reads the head of a length-delimited field, which all of those above are.
func nextField(from *bufio.Reader) (field uint64, size int64, err error) {
	const lengthDelimited = 2
	tag, err := binary.ReadUvarint(from)
	if err != nil {
		return 0, 0, err
	}
	length, err := binary.ReadUvarint(from)
	if err != nil || tag&7 != lengthDelimited || int64(length) < 0 {
		return 0, 0, fmt.Errorf("%w: a field is cut off or of another type", errNotAList)
	}
	return tag >> 3, int64(length), nil
}

// decodeJSONPodList is for a server, or a proxy, that does not speak protobuf.
func decodeJSONPodList(from io.Reader, visit func(*corev1.Pod)) (version string, err error) {
	text, err := io.ReadAll(from)
	if err != nil {
		return "", err
	}
	var list corev1.PodList
	if err := utiljson.Unmarshal(text, &list); err != nil || list.Kind != "PodList" {
		return "", errNotAList
	}
	for i := range list.Items {
		visit(&list.Items[i])
	}
	return list.ResourceVersion, nil
}
