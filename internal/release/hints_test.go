package release

import (
	"go/ast"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/kindred/kindred/internal/app/wording"
)

func TestLibrariesSpeakOfSettingsAndCommandsOfFlags(t *testing.T) {
	flagName := regexp.MustCompile(`--[a-z][a-z-]*`)
	settingName := regexp.MustCompile(`\[[A-Z][A-Za-z]{2,}(\.[A-Za-z]+)?\]`)
	flags, settings := shell(t,
		`for verb in inspect fit few-shot evaluate predict describe lqr pid track report export summarize generate; do
		sysid $verb --help; done; for verb in train few-shot generate; do imitate $verb --help; done`), 0
	for _, p := range load(t, packages.NeedSyntax|packages.NeedFiles, "./fleet/...",
		"./datasets/...", "./repr", "./control",
		"./internal/table") {
		for _, file := range p.Syntax {
			for node := range ast.Preorder(file) {
				// The brackets of a pattern are no hints.
				literal, isLiteral := node.(*ast.BasicLit)
				if !isLiteral || strings.HasPrefix(literal.Value, "`^") {
					continue
				}
				if flagName.MatchString(literal.Value) {
					t.Errorf("package %s names a flag: %s", p.Name, literal.Value)
				}
				for _, setting := range settingName.FindAllString(literal.Value, -1) {
					settings++
					if hint := wording.Hinted(setting); hint == setting || !strings.Contains(flags, flagName.FindString(hint)+" ") {
						t.Errorf("package %s names %s, which the commands give as %s", p.Name, setting, hint)
					}
				}
			}
		}
	}
	if settings == 0 {
		t.Error("no sentence was found")
	}
}
