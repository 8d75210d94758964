// Generate asks real providers which arguments replace a pool or a cluster, and
// writes the tables that the catalog embeds. It adds, changes and removes each
// argument in an OpenTofu plan, and contacts no cloud.
//
//	go run ./internal/terraform/catalog/generate -prefix CONDA_PREFIX aws google azurerm oci
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func main() {
	prefix := flag.String("prefix", os.Getenv("CONDA_PREFIX"), "conda `prefix` that holds the providers; tofu must be on PATH")
	out := flag.String("out", "internal/terraform/catalog/tables", "`directory` of the tables")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("name the providers: aws, google, azurerm or oci")
	}
	for _, name := range flag.Args() {
		if err := renew(name, *prefix, *out); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func renew(name, prefix, out string) error {
	dir, err := os.MkdirTemp("", "poolguard-generate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	table, err := generate(context.Background(), name, prefix, dir, func(*argument) bool { return true })
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, name+".tsv"), []byte(table), 0o644)
}

// generate returns a provider's table, with the arguments that wanted picks.
func generate(ctx context.Context, name, prefix, dir string, wanted func(*argument) bool) (string, error) {
	p, known := providers[name]
	if !known {
		return "", fmt.Errorf("no such provider; add it to providers.go")
	}
	tf, err := newTofu(ctx, name, prefix, dir)
	if err != nil {
		return "", err
	}
	defer tf.close()
	schemas, err := tf.schemas(ctx)
	if err != nil {
		return "", err
	}
	var arguments []*argument
	for _, resourceType := range p.resources {
		for _, a := range resourceOf(resourceType, schemas[resourceType]).descendants() {
			if wanted(a) {
				arguments = append(arguments, a)
			}
		}
	}
	if err := findValidValues(ctx, tf, arguments); err != nil {
		return "", err
	}
	rows, err := probe(ctx, tf, arguments)
	const header = "# %s %s\n# Written by ../generate. Do not edit.\n# argument, shape, when added, when changed, when removed, default\n"
	return fmt.Sprintf(header, name, tf.version) + rows, err
}
