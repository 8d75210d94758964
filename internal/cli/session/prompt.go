package session

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Ask reads one line, and gives up when ctx ends.
func (s *Session) Ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(s.Err, model.Printable(question))
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.In).ReadString('\n') // the end of the input is a no
		answered <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answered:
		return answer, nil
	case <-ctx.Done():
		fmt.Fprintln(s.Err)
		return "", ctx.Err()
	}
}

// WithWaitNotice says once what a plan is waiting for.
func (s *Session) WithWaitNotice(ctx context.Context) context.Context {
	var once sync.Once
	return transport.WithWaitNotice(ctx, func(what string) {
		once.Do(func() { s.Infof("Waiting for %s to answer.", what) })
	})
}

func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Confirm asks a question that only a yes answers, and says why nothing was changed otherwise.
func (s *Session) Confirm(ctx context.Context, question string) error {
	if !IsTerminal(s.In) {
		return errors.New("nothing was changed: there is no terminal to ask on; pass --yes to go ahead")
	}
	answer, err := s.Ask(ctx, question+" [y/N] ")
	if err != nil || !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return errors.New("not confirmed; nothing was changed")
	}
	return nil
}
