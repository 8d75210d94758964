package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

const (
	stateCommandTimeout = 2 * time.Minute
	stderrKept          = 4 << 10
)

// cappedBuffer keeps the start of what is written, and calls full once more comes.
type cappedBuffer struct {
	kept  bytes.Buffer
	limit int
	full  func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := b.limit - b.kept.Len()
	b.kept.Write(p[:min(len(p), room)])
	if len(p) > room {
		b.full()
	}
	return len(p), nil
}

// pullState runs a directory's state command. Its output stays in memory, and
// is nil if the backend holds no state yet.
func pullState(ctx context.Context, dir config.Terraform) (*state.State, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, stateCommandTimeout, fmt.Errorf("no answer within %s", stateCommandTimeout))
	defer cancel()

	errTooLarge := fmt.Errorf("more output than the limit of %d MiB", state.MaxBytes>>20)
	stdout := &cappedBuffer{limit: state.MaxBytes, full: func() { stop(errTooLarge) }}
	stderr := &cappedBuffer{limit: stderrKept, full: func() {}}
	command := exec.CommandContext(ctx, dir.StateCommand[0], dir.StateCommand[1:]...)
	command.Dir = dir.Dir
	command.Stdout, command.Stderr = stdout, stderr
	command.WaitDelay = time.Second
	if dir.Workspace != "" {
		command.Env = append(os.Environ(), "TF_WORKSPACE="+dir.Workspace)
	}
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		detail := err.Error() + errorLine(stderr.kept.String())
		reason := fmt.Sprintf("stateCommand %s failed (%s), so the state is not used; run it there by hand", dir.StateCommand[0], detail)
		return nil, &model.InputError{Place: model.Place{File: dir.Dir}, Err: err, Reason: reason}
	}
	name := dir.Dir + " (stateCommand)"
	text, err := hclfile.ReadStream(name, &stdout.kept, state.MaxBytes)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	return state.Parse(name, text)
}

var (
	colourCode    = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	errorHeadline = regexp.MustCompile(`Error: [^:"\r\n]{1,100}`)
)

// errorLine picks Terraform's headline from its error output. The rest may
// quote a backend's address or credentials.
func errorLine(stderr string) string {
	if headline := errorHeadline.FindString(colourCode.ReplaceAllString(stderr, "")); headline != "" {
		return "; " + strings.TrimSpace(headline)
	}
	return ""
}
