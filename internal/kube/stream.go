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

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/poolguard/poolguard/internal/transport"
)

// message is a pointer to a Kubernetes object.
type message[T any] interface {
	*T
	Unmarshal([]byte) error
}

// streamedList is a list that is decoded one item at a time, where client-go would hold a whole reply.
type streamedList struct {
	resource, selector, accept string
	// kinds are those that a reply in JSON may have.
	kinds   []string
	timeout time.Duration
	unread  unreadFields
}

// unreadFields are the protobuf fields that are not worth decoding, by number. One with fields of its own loses only those.
type unreadFields map[protowire.Number]unreadFields

// metadata.managedFields and a Node's status.images are most of an object's bytes.
var (
	unreadOfPod  = unreadFields{1: {17: nil}}
	unreadOfNode = unreadFields{1: {17: nil}, 3: {8: nil}}
)

// appendRest appends a message without these fields. What is malformed is kept, for the decoder to refuse.
func (u unreadFields) appendRest(to, message []byte) []byte {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return append(to, message...)
		}
		field := message[:size]
		message = message[size:]
		within, isUnread := u[number]
		if !isUnread || kind != protowire.BytesType {
			to = append(to, field...)
			continue
		}
		if within == nil {
			continue
		}
		_, _, tagSize := protowire.ConsumeTag(field)
		value, _ := protowire.ConsumeBytes(field[tagSize:])
		to = append(to, field[:tagSize]...)
		start := len(to)
		to = within.appendRest(to, value)
		to = slices.Insert(to, start, protowire.AppendVarint(nil, uint64(len(to)-start))...)
	}
	return to
}

const (
	protobufOrJSON = runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
	// streamedPageSize is large, since no page is held, and each costs the server a search.
	streamedPageSize = 5000
)

// eachCached lists from the API server's cache, which spares etcd a scan and cannot be paged. It returns where a watch should begin.
func eachCached[T any, M message[T]](ctx context.Context, c *Client, list streamedList, visit func(M)) (string, error) {
	meta, err := streamPage(ctx, c, list, metav1.ListOptions{ResourceVersion: "0"}, visit)
	return meta.ResourceVersion, err
}

// eachCurrent is eachCached for a list that has every change so far.
func eachCurrent[T any, M message[T]](ctx context.Context, c *Client, list streamedList, visit func(M)) (version string, err error) {
	err = eachPage(metav1.ListOptions{}, func(options metav1.ListOptions) (string, error) {
		meta, err := streamPage(ctx, c, list, metav1.ListOptions{Limit: streamedPageSize, Continue: options.Continue}, visit)
		version = meta.ResourceVersion
		return meta.Continue, err
	})
	return version, err
}

func streamPage[T any, M message[T]](
	ctx context.Context, c *Client, list streamedList, options metav1.ListOptions, visit func(M),
) (metav1.ListMeta, error) {
	options.FieldSelector = list.selector
	return call(ctx, c, list.timeout, "listing "+list.resource, func(ctx context.Context) (metav1.ListMeta, error) {
		request := c.core.RESTClient().Get().Resource(list.resource).VersionedParams(&options, scheme.ParameterCodec)
		body, err := request.SetHeader("Accept", list.accept).Stream(ctx)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		defer body.Close()
		meta, err := decodeList(bufio.NewReaderSize(body, 64<<10), list, visit)
		if err != nil && ctx.Err() == nil {
			return meta, transport.Errorf(transport.Unavailable, "the reply from %s is not a whole list of %s", c.Address, list.resource)
		}
		return meta, err
	})
}

func (c *Client) eachNode(ctx context.Context, visit func(*corev1.Node)) (string, error) {
	list := streamedList{
		resource: "nodes", accept: protobufOrJSON, kinds: []string{"NodeList"}, timeout: allPodsTimeout, unread: unreadOfNode,
	}
	return eachCurrent(ctx, c, list, visit)
}

func podList(selector string, timeout time.Duration) streamedList {
	return streamedList{
		resource: "pods", selector: selector, accept: protobufOrJSON, kinds: []string{"PodList"}, timeout: timeout, unread: unreadOfPod,
	}
}

func (c *Client) eachCachedPod(ctx context.Context, selector string, timeout time.Duration, visit func(*corev1.Pod)) (string, error) {
	return eachCached(ctx, c, podList(selector, timeout), visit)
}

func (c *Client) eachNodeMetadata(ctx context.Context, visit func(*metav1.PartialObjectMetadata)) error {
	const asMetadata = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, "
	_, err := eachCached(ctx, c, streamedList{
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

func decodeList[T any, M message[T]](from *bufio.Reader, list streamedList, visit func(M)) (meta metav1.ListMeta, err error) {
	if magic, _ := from.Peek(len(protobufMagic)); !bytes.Equal(magic, protobufMagic) {
		return decodeJSONList(from, list.kinds, visit)
	}
	_, _ = from.Discard(len(protobufMagic)) // they were just peeked at
	for {
		field, size, err := nextField(from)
		if err != nil {
			return meta, err
		}
		if field == wrappedField {
			return decodeProtobufItems(&io.LimitedReader{R: from, N: size}, list.unread, visit)
		}
		if _, err := io.CopyN(io.Discard, from, size); err != nil {
			return meta, err
		}
	}
}

func decodeProtobufItems[T any, M message[T]](
	list *io.LimitedReader, unread unreadFields, visit func(M),
) (meta metav1.ListMeta, err error) {
	from := bufio.NewReader(list)
	var encoded, rest []byte
	for {
		field, size, err := nextField(from)
		if errors.Is(err, io.EOF) && list.N == 0 {
			return meta, nil
		}
		if err != nil || size > largestField {
			return meta, cmp.Or(err, errNotAList)
		}
		encoded = slices.Grow(encoded[:0], int(size))[:size]
		if _, err := io.ReadFull(from, encoded); err != nil {
			return meta, err
		}
		switch field {
		case metadataField:
			err = meta.Unmarshal(encoded)
		case itemField:
			item := M(new(T))
			rest = unread.appendRest(rest[:0], encoded)
			if err = item.Unmarshal(rest); err == nil {
				visit(item)
			}
		}
		if err != nil {
			return meta, err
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
func decodeJSONList[T any, M message[T]](from io.Reader, kinds []string, visit func(M)) (meta metav1.ListMeta, err error) {
	text, err := io.ReadAll(from)
	if err != nil {
		return meta, err
	}
	var list struct {
		Kind     string          `json:"kind"`
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []T             `json:"items"`
	}
	if err := utiljson.Unmarshal(text, &list); err != nil || !slices.Contains(kinds, list.Kind) {
		return meta, errNotAList
	}
	for i := range list.Items {
		visit(&list.Items[i])
	}
	return list.Metadata, nil
}
