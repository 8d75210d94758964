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

// message is a pointer to a Kubernetes object.
type message[T any] interface {
	*T
	Unmarshal([]byte) error
}

// cachedList is a list from the API server's cache, which spares etcd a scan.
type cachedList struct {
	resource, selector, accept string
	// kinds are those that a reply in JSON may have.
	kinds   []string
	timeout time.Duration
}

// eachCached decodes a list one item at a time, since such a list cannot be paged and client-go
// would hold it whole. It returns where a watch should begin.
func eachCached[T any, M message[T]](ctx context.Context, c *Client, list cachedList, visit func(M)) (string, error) {
	return call(ctx, c, list.timeout, "listing "+list.resource, func(ctx context.Context) (string, error) {
		request := c.core.RESTClient().Get().Resource(list.resource).Param("resourceVersion", "0").SetHeader("Accept", list.accept)
		if list.selector != "" {
			request = request.Param("fieldSelector", list.selector)
		}
		body, err := request.Stream(ctx)
		if err != nil {
			return "", err
		}
		defer body.Close()
		version, err := decodeList(bufio.NewReaderSize(body, 64<<10), list.kinds, visit)
		if err != nil && ctx.Err() == nil {
			return "", transport.Errorf(transport.Unavailable, "the reply from %s is not a whole list of %s", c.Address, list.resource)
		}
		return version, err
	})
}

func (c *Client) eachCachedPod(ctx context.Context, selector string, timeout time.Duration, visit func(*corev1.Pod)) (string, error) {
	const accept = runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
	return eachCached(ctx, c, cachedList{
		resource: "pods", selector: selector, accept: accept, kinds: []string{"PodList"}, timeout: timeout,
	}, visit)
}

func (c *Client) eachNodeMetadata(ctx context.Context, visit func(*metav1.PartialObjectMetadata)) error {
	const asMetadata = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, "
	_, err := eachCached(ctx, c, cachedList{
		resource: "nodes", kinds: []string{"PartialObjectMetadataList", "NodeList"}, timeout: callTimeout,
		accept: runtime.ContentTypeProtobuf + asMetadata + runtime.ContentTypeJSON + asMetadata + runtime.ContentTypeJSON,
	}, visit)
	return err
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

var errNotAList = errors.New("not a list")

func decodeList[T any, M message[T]](from *bufio.Reader, kinds []string, visit func(M)) (version string, err error) {
	if magic, _ := from.Peek(len(protobufMagic)); !bytes.Equal(magic, protobufMagic) {
		return decodeJSONList(from, kinds, visit)
	}
	_, _ = from.Discard(len(protobufMagic)) // they were just peeked at
	for {
		field, size, err := nextField(from)
		if err != nil {
			return "", err
		}
		if field == wrappedField {
			return decodeProtobufItems(&io.LimitedReader{R: from, N: size}, visit)
		}
		if _, err := io.CopyN(io.Discard, from, size); err != nil {
			return "", err
		}
	}
}

func decodeProtobufItems[T any, M message[T]](list *io.LimitedReader, visit func(M)) (version string, err error) {
	from := bufio.NewReader(list)
	var meta metav1.ListMeta
	var encoded []byte
	for {
		field, size, err := nextField(from)
		if errors.Is(err, io.EOF) && list.N == 0 {
			return meta.ResourceVersion, nil
		}
		if err != nil || size > largestField {
			return "", cmp.Or(err, errNotAList)
		}
		encoded = slices.Grow(encoded[:0], int(size))[:size]
		if _, err := io.ReadFull(from, encoded); err != nil {
			return "", err
		}
		switch field {
		case metadataField:
			err = meta.Unmarshal(encoded)
		case itemField:
			item := M(new(T))
			if err = item.Unmarshal(encoded); err == nil {
				visit(item)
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

// decodeJSONList is for a server, or a proxy, that does not speak protobuf.
func decodeJSONList[T any, M message[T]](from io.Reader, kinds []string, visit func(M)) (version string, err error) {
	text, err := io.ReadAll(from)
	if err != nil {
		return "", err
	}
	var list struct {
		Kind     string          `json:"kind"`
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []T             `json:"items"`
	}
	if err := utiljson.Unmarshal(text, &list); err != nil || !slices.Contains(kinds, list.Kind) {
		return "", errNotAList
	}
	for i := range list.Items {
		visit(&list.Items[i])
	}
	return list.Metadata.ResourceVersion, nil
}
