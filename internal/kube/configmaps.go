package kube

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	managedByUs    = "poolguard"
	// managedByRollouts keeps a rollout's state from being taken for a damaged record.
	managedByRollouts = "poolguard-rollout"
)

// ConfigMap reads a ConfigMap of kube-system.
func (c *Client) ConfigMap(ctx context.Context, name string) (clouds.ConfigMap, error) {
	found, err := c.getConfigMap(ctx, name)
	if err != nil {
		return clouds.ConfigMap{}, err
	}
	return configMapOf(found), nil
}

// SetConfigMapKey changes one key of a ConfigMap that is still as it was read.
func (c *Client) SetConfigMapKey(ctx context.Context, read clouds.ConfigMap, key, value string) error {
	// The update replaces the whole object, so it must not be built on one incomplete reply.
	whole, err := c.getConfigMap(ctx, read.Name)
	if err != nil {
		return err
	}
	again, err := c.getConfigMap(ctx, read.Name)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(configMapOf(whole), read) || !reflect.DeepEqual(whole, again) {
		return transport.Errorf(transport.Conflict, "ConfigMap %s has changed since it was read", read.Name)
	}
	if whole.Data == nil {
		whole.Data = map[string]string{}
	}
	whole.Data[key] = value
	_, err = callOn(ctx, c, callTimeout, "writing ConfigMap "+read.Name, read.Name, func(ctx context.Context) (*corev1.ConfigMap, error) {
		return c.core.ConfigMaps(Namespace).Update(ctx, whole, metav1.UpdateOptions{})
	})
	return err
}

// OwnConfigMaps lists the ConfigMaps that poolguard wrote.
func (c *Client) OwnConfigMaps(ctx context.Context) ([]clouds.ConfigMap, error) {
	return c.listConfigMaps(ctx, managedByUs)
}

// RolloutConfigMaps lists those that hold the state of a rollout.
func (c *Client) RolloutConfigMaps(ctx context.Context) ([]clouds.ConfigMap, error) {
	return c.listConfigMaps(ctx, managedByRollouts)
}

func (c *Client) listConfigMaps(ctx context.Context, managedBy string) ([]clouds.ConfigMap, error) {
	list, err := call(ctx, c, callTimeout, "listing poolguard's ConfigMaps", func(ctx context.Context) (*corev1.ConfigMapList, error) {
		return c.core.ConfigMaps(Namespace).List(ctx, metav1.ListOptions{LabelSelector: managedByLabel + "=" + managedBy})
	})
	if err != nil {
		return nil, err
	}
	maps := make([]clouds.ConfigMap, len(list.Items))
	for i := range list.Items {
		maps[i] = configMapOf(&list.Items[i])
	}
	return maps, nil
}

// PutOwnConfigMap creates the ConfigMap if it has no ResourceVersion, and else
// replaces that version. It returns the new version.
func (c *Client) PutOwnConfigMap(ctx context.Context, own clouds.ConfigMap) (string, error) {
	return c.putConfigMap(ctx, own, managedByUs)
}

// PutRolloutConfigMap is PutOwnConfigMap for the state of a rollout.
func (c *Client) PutRolloutConfigMap(ctx context.Context, own clouds.ConfigMap) (string, error) {
	return c.putConfigMap(ctx, own, managedByRollouts)
}

func (c *Client) putConfigMap(ctx context.Context, own clouds.ConfigMap, managedBy string) (string, error) {
	object := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: own.Name, Namespace: Namespace, ResourceVersion: own.ResourceVersion,
			Labels: map[string]string{managedByLabel: managedBy},
		},
		Data: own.Data,
	}
	doing := "writing ConfigMap " + own.Name
	stored, err := callOn(ctx, c, callTimeout, doing, own.Name, func(ctx context.Context) (*corev1.ConfigMap, error) {
		if own.ResourceVersion == "" {
			return c.core.ConfigMaps(Namespace).Create(ctx, object, metav1.CreateOptions{})
		}
		return c.core.ConfigMaps(Namespace).Update(ctx, object, metav1.UpdateOptions{})
	})
	if err != nil {
		return "", err
	}
	for key, value := range own.Data {
		if stored.Data[key] != value {
			return "", transport.Errorf(transport.Unavailable, "writing ConfigMap %s: the reply does not hold what was sent", own.Name)
		}
	}
	return stored.ResourceVersion, nil
}

func (c *Client) getConfigMap(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	return getObject(ctx, c, callTimeout, "reading ConfigMap "+name, name, c.core.ConfigMaps(Namespace).Get)
}

func configMapOf(object *corev1.ConfigMap) clouds.ConfigMap {
	return clouds.ConfigMap{Name: object.Name, ResourceVersion: object.ResourceVersion, Data: object.Data, Annotations: object.Annotations}
}
