package release

import (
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
	{"internal/regressor", "internal/prior", "lyapunov"},
	{"internal/law", "internal/predictor", "internal/screen", "internal/validation", "riccati"},
	{"internal/moments", "control"}, {"repr"},
	{"datasets", "fleet/internal/traits", "fleet/internal/loop"},
	{"fleet/internal/structure", "fleet/internal/sites", "fleet/internal/codegen"},
	{"fleet/internal/pem", "fleet/internal/design"},
	{"fleet/internal/structure/arx", "fleet/internal/structure/innovations"},
	{"fleet/internal/diagnose", "fleet/internal/structure/structuretest"},
	{"fleet/internal/choose", "fleet/internal/structure/policy", "fleet/internal/structure/process",
		"fleet/internal/structure/statespace", "fleet/internal/structure/equations", "fleet/internal/structure/replay"},
	{"fleet/internal/estimate", "fleet/internal/modelfile"},
	{"fleet"},
	{"internal/app/wording"}, {"internal/app/verdict"}, {"internal/app/report", "internal/app/export"},
	{"internal/app/cli"}, {"cmd/sysid", "cmd/imitate"},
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
			if isUpward || imported == "internal/mattest" && !strings.HasSuffix(name, "test") ||
				strings.HasSuffix(imported, "structuretest") || strings.Contains(path, "temporal") {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}

func TestTheSolversAndTheLearnerNeedOnlyGonum(t *testing.T) {
	packages.Visit(load(t, packages.NeedImports|packages.NeedDeps|packages.NeedModule, "./lyapunov",
		"./riccati", "./control", "./repr"),
		nil, func(p *packages.Package) {
			if p.Module != nil && !p.Module.Main && p.Module.Path != "gonum.org/v1/gonum" &&
				!strings.HasPrefix(p.Module.Path, "golang.org/x/") {
				t.Errorf("they import %s", p.PkgPath)
			}
		})
}

func TestNoExportedFunctionHasAnInternalTypeInItsSignature(t *testing.T) {
	checked := 0
	for _, p := range load(t, packages.NeedTypes, "./lyapunov", "./riccati", "./control", "./repr",
		"./datasets", "./fleet") {
		for _, name := range p.Types.Scope().Names() {
			objects := []types.Object{p.Types.Scope().Lookup(name)}
			if !objects[0].Exported() {
				continue
			}
			for method := range types.NewMethodSet(types.NewPointer(objects[0].Type())).Methods() {
				objects = append(objects, method.Obj())
			}
			for _, object := range objects {
				if _, isFunction := object.(*types.Func); isFunction && object.Exported() {
					if checked++; strings.Contains(object.Type().String(), "/internal/") {
						t.Errorf("%s", object)
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no function was found")
	}
}
