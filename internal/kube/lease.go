package kube

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// leaseTimeout leaves room for several attempts within one term.
	leaseTimeout     = 5 * time.Second
	recordAnnotation = "poolguard/record"
)

// Lease is a Lease in kube-system. An empty Holder means that it is free.
type Lease struct {
	Holder            string
	Acquired, Renewed time.Time
	Length            time.Duration
	// Record is kept in an annotation.
	Record string

	meta metav1.ObjectMeta
}

// Exists reports whether the Lease was found.
func (l Lease) Exists() bool { return l.meta.ResourceVersion != "" }

// Lease reads a Lease. One that does not exist is no error, and PutLease creates it.
func (c *Client) Lease(ctx context.Context, name string) (Lease, error) {
	found, err := getObject(ctx, c, leaseTimeout, "reading the Lease", name, c.coordination.Leases(Namespace).Get)
	if transport.ClassOf(err) == transport.NotFound {
		return Lease{meta: metav1.ObjectMeta{Name: name, Namespace: Namespace}}, nil
	}
	if err != nil {
		return Lease{}, err
	}
	spec := found.Spec
	return Lease{
		Holder:   ptr.Deref(spec.HolderIdentity, ""),
		Acquired: ptr.Deref(spec.AcquireTime, metav1.MicroTime{}).Time,
		Renewed:  ptr.Deref(spec.RenewTime, metav1.MicroTime{}).Time,
		Length:   time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second,
		Record:   found.Annotations[recordAnnotation],
		meta:     found.ObjectMeta,
	}, nil
}

// PutLease writes a Lease that was read, and fails with Conflict if it has changed since.
func (c *Client) PutLease(ctx context.Context, lease Lease) error {
	object := &coordinationv1.Lease{ObjectMeta: *lease.meta.DeepCopy(), Spec: coordinationv1.LeaseSpec{
		HolderIdentity:       &lease.Holder,
		LeaseDurationSeconds: new(max(int32(lease.Length/time.Second), 1)),
		AcquireTime:          new(metav1.NewMicroTime(lease.Acquired)),
		RenewTime:            new(metav1.NewMicroTime(lease.Renewed)),
	}}
	metav1.SetMetaDataLabel(&object.ObjectMeta, managedByLabel, managedByUs)
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, recordAnnotation, lease.Record)
	put := func(ctx context.Context) (*coordinationv1.Lease, error) {
		if !lease.Exists() {
			return c.coordination.Leases(Namespace).Create(ctx, object, metav1.CreateOptions{})
		}
		return c.coordination.Leases(Namespace).Update(ctx, object, metav1.UpdateOptions{})
	}
	stored, err := callOn(ctx, c, leaseTimeout, "writing the Lease", object.Name, put)
	if err != nil {
		return err
	}
	holder, renewed := ptr.Deref(stored.Spec.HolderIdentity, ""), ptr.Deref(stored.Spec.RenewTime, metav1.MicroTime{})
	if holder != lease.Holder || renewed.UnixMicro() != lease.Renewed.UnixMicro() {
		return transport.Errorf(transport.Unavailable, "writing the Lease: the reply does not hold what was sent")
	}
	return nil
}
