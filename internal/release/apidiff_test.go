package release

import (
	"bytes"
	"cmp"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/kindred/kindred/internal/mattest"
)

var releasing = flag.Bool("release", false, "export the Go interface to api/released, as that of a release")

func publicPackages(t *testing.T) (public []*types.Package) {
	for _, p := range load(t, packages.NeedTypes, "./...") {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") {
			public = append(public, p.Types)
		}
	}
	return public
}

// breaks returns what could stop a program that was written against the old packages from compiling.
func breaks(old, present []*types.Package) (messages []string) {
	path := strings.TrimSuffix(module, "/")
	for _, change := range apidiff.ModuleChanges(&apidiff.Module{Path: path, Packages: old},
		&apidiff.Module{Path: path, Packages: present}).Changes {
		// The functions for the cluster take internal types, so no other program can call them.
		if name, _, _ := strings.Cut(change.Message, ":"); !change.Compatible && !strings.HasSuffix(name, "Remote") {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

func TestNoChangeBreaksTheReleasedInterface(t *testing.T) {
	present, folder := publicPackages(t), filepath.Join(root, "api", "released")
	if *releasing {
		for _, p := range present {
			var exported bytes.Buffer
			// An empty set of files leaves out where the sources were.
			err := gcexportdata.Write(&exported, token.NewFileSet(), p)
			if err := cmp.Or(err, os.WriteFile(filepath.Join(folder, p.Name()), exported.Bytes(), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
	}
	var released []*types.Package
	imports, positions := map[string]*types.Package{}, token.NewFileSet()
	for _, file := range mattest.Must(os.ReadDir(folder)) {
		exported := strings.NewReader(read(filepath.Join(folder, file.Name())))
		released = append(released, mattest.Must(gcexportdata.Read(exported, positions, imports, module+file.Name())))
	}
	if len(released) == 0 {
		t.Fatal("no interface was released")
	}
	for _, message := range breaks(released, present) {
		t.Error(message)
	}
}

func TestALostEmbeddingOrComparisonIsABreak(t *testing.T) {
	checked := func(source string) []*types.Package {
		files := token.NewFileSet()
		file := mattest.Must(parser.ParseFile(files, "", "package p; type Inner struct{ N int }; "+source, 0))
		return []*types.Package{mattest.Must(new(types.Config).Check(module+"p", files, []*ast.File{file}, nil))}
	}
	old := checked("type T struct{ Inner }")
	for source, isBreak := range map[string]bool{
		"type T struct{ Inner Inner }": true, "type T struct{ Inner; more []int }": true, "type T struct{ Inner; More int }": false,
	} {
		if found := breaks(old, checked(source)); (found != nil) != isBreak {
			t.Errorf("%s gave %q", source, found)
		}
	}
}
