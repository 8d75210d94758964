package cli

import "github.com/spf13/cobra"

func newCheckCommand(_ *session) *cobra.Command {
	return &cobra.Command{Use: "check [DIR...]", GroupID: "", Short: "Say what the next Terraform apply would do to pool sizes"}
}
