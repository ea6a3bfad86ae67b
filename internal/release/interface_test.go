package release

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/kindred/kindred/internal/mattest"
)

const module = "github.com/kindred/kindred/"

func load(t *testing.T, mode packages.LoadMode, patterns ...string) []*packages.Package {
	loaded := mattest.Must(packages.Load(&packages.Config{Mode: packages.NeedName | mode, Dir: root,
		BuildFlags: []string{"-buildvcs=false"}}, patterns...))
	if packages.PrintErrors(loaded) > 0 {
		t.FailNow()
	}
	return loaded
}

// layers are in order from the bottom, and a package may import only those before its own entry.
// One that is not listed is a helper, which imports none of them.
var layers = [][]string{
	{"internal/regressor", "lyapunov"}, {"internal/law", "internal/predictor", "internal/screen", "riccati"},
	{"datasets", "fleet/internal/traits"},
	{"fleet/internal/horizon"},
	{"fleet/internal/estimate", "fleet/internal/design"},
	{"fleet"},
	{"internal/app/wording"}, {"internal/app/report", "internal/app/export"}, {"internal/app/cli"}, {"cmd/sysid", "cmd/imitate"},
}

// layerOf is −1 for a helper.
func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsFlowOneWay(t *testing.T) {
	for _, p := range load(t, packages.NeedImports, "./...") {
		name := strings.TrimPrefix(p.PkgPath, module)
		for path := range p.Imports {
			imported := strings.TrimPrefix(path, module)
			isExample := strings.HasPrefix(name, "examples/") && !strings.Contains(imported, "internal/")
			isUpward := layerOf(imported) >= max(layerOf(name), 0) && !isExample
			if isUpward || imported == "internal/mattest" || strings.Contains(path, "temporal") {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

func TestTheSolversAndTheLearnerNeedOnlyGonum(t *testing.T) {
	packages.Visit(load(t, packages.NeedImports|packages.NeedDeps|packages.NeedModule, "./lyapunov", "./riccati", "./control", "./repr"),
		nil, func(p *packages.Package) {
			if p.Module != nil && !p.Module.Main && p.Module.Path != "gonum.org/v1/gonum" &&
				!strings.HasPrefix(p.Module.Path, "golang.org/x/") {
				t.Errorf("they import %s", p.PkgPath)
			}
		})
}

func TestTheGoInterfaceIsThatPromised(t *testing.T) {
	var lines []string
	for _, p := range publicPackages(t) {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() && !isForTheCluster(object) {
				lines = append(lines, describe(object)...)
			}
		}
	}
	mattest.Promised(t, "../../api/go.txt", lines)
}

// isForTheCluster reports whether a function takes an internal type, which no other program can name.
func isForTheCluster(object types.Object) bool {
	_, isFunction := object.(*types.Func)
	return isFunction && strings.Contains(object.Type().String(), "/internal/")
}

// describe gives a line to each part, so that a new field or method changes no old line.
func describe(object types.Object) (lines []string) {
	add := func(suffix, format string, t types.Type) {
		lines = append(lines, fmt.Sprintf("%s.%s%s "+format, object.Pkg().Name(), object.Name(), suffix,
			types.TypeString(t, (*types.Package).Name)))
	}
	switch object := object.(type) {
	case *types.Const:
		add("", "%s = "+object.Val().ExactString(), object.Type())
	case *types.TypeName:
		receiver := types.Type(types.NewPointer(object.Type()))
		switch underlying := object.Type().Underlying().(type) {
		case *types.Struct:
			add("", "%s", types.NewStruct(nil, nil))
			for field := range underlying.Fields() {
				if field.Exported() {
					add("."+field.Name(), "%s", field.Type())
				}
			}
		case *types.Interface:
			add("", "%s", types.NewInterfaceType(nil, nil))
			receiver = object.Type()
		default:
			add("", "%s", underlying)
		}
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				add("."+method.Obj().Name(), "%s", method.Type())
			}
		}
	default:
		add("", "%s", object.Type())
	}
	return lines
}
