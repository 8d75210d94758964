// Manual writes the man pages and the shells' completions into a folder, for a release's packages.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/poolguard/poolguard/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	root, dir := cli.Commands(), os.Args[1]
	err := errors.Join(writeCompletions(root, filepath.Join(dir, "completions")), writePages(root, filepath.Join(dir, "man1")))
	if err != nil {
		log.Fatal(err)
	}
}

func writeCompletions(root *cobra.Command, dir string) error {
	return errors.Join(
		os.MkdirAll(dir, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(dir, "poolguard.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "poolguard.zsh")),
		root.GenFishCompletionFile(filepath.Join(dir, "poolguard.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(dir, "poolguard.powershell")),
	)
}

// writePages writes the page of a command, and those of the commands below it.
func writePages(command *cobra.Command, dir string) error {
	command.DisableAutoGenTag = true
	var page bytes.Buffer
	packed := gzip.NewWriter(&page)
	err := errors.Join(doc.GenMan(command, &doc.GenManHeader{Source: "poolguard", Manual: "poolguard"}, packed), packed.Close())
	name := strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1.gz"
	err = errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), page.Bytes(), 0o644))
	for _, child := range command.Commands() {
		err = errors.Join(err, writePages(child, dir))
	}
	return err
}
