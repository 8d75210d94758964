package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLockKeepsASecondProcessOut(t *testing.T) {
	dir := t.TempDir()
	first, second := NewDisk(dir), NewDisk(dir)
	unlock, err := first.Lock("a")
	must(t, err)
	if _, err := second.Lock("a"); !errors.Is(err, ErrLocked) || !second.Locked("a") || second.Locked("b") {
		t.Errorf("while it is held: got %v", err)
	}
	unlock()
	unlock, err = second.Lock("a")
	must(t, err)
	unlock()
}

func TestACopiedStateFolderIsAnotherMachine(t *testing.T) {
	dir, copied := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	machine := NewDisk(dir).Machine()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	if NewDisk(dir).Machine() != machine || NewDisk(copied).Machine() == machine {
		t.Errorf("%s became %s, and its copy is %s", machine, NewDisk(dir).Machine(), NewDisk(copied).Machine())
	}
}

func TestAStateFolderThatTakesNoWriteSaysWhatToDo(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	if err := NewDisk(file).Append(upgradeRecord()); err == nil || !strings.Contains(err.Error(), "XDG_STATE_HOME") {
		t.Errorf("got %v", err)
	}
}
