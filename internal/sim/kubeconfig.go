package sim

import (
	"encoding/base64"
	"encoding/json"
)

// EncodedCertificate is Certificate as clouds and kubeconfigs carry it.
func EncodedCertificate() string { return base64.StdEncoding.EncodeToString(Certificate()) }

// Kubeconfig returns a kubeconfig with a context for each cluster, named as it is.
func Kubeconfig(clusters ...*Cluster) []byte {
	section := func(key string, value func(*Cluster) Object) []Object {
		return Map(clusters, func(c *Cluster) Object { return Object{"name": c.Name, key: value(c)} })
	}
	file := Object{
		"apiVersion": "v1", "kind": "Config",
		"clusters": section("cluster", func(c *Cluster) Object {
			return Object{"server": c.Address, "certificate-authority-data": EncodedCertificate()}
		}),
		"users":    section("user", func(c *Cluster) Object { return Object{"token": c.Token} }),
		"contexts": section("context", func(c *Cluster) Object { return Object{"cluster": c.Name, "user": c.Name} }),
	}
	if len(clusters) > 0 {
		file["current-context"] = clusters[0].Name
	}
	text, _ := json.MarshalIndent(file, "", "  ")
	return text
}
