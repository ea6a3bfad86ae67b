package report_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/report"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/words"
)

// tab is a page in headless Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

func open(t *testing.T, page string) tab {
	mattest.Need(t, "chromium", "--version")
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	browser, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(func() { closeTab(); stop() })
	opened := tab{t, ctx}
	opened.do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate("file://"+filepath.ToSlash(path)))
	return opened
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func (t tab) emulate(media, scheme string) {
	t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	mattest.Must(chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: media, Features: features}))
}

// expect waits for the page to settle, and compares an expression's value.
func (t tab) expect(what, expression, want string) {
	t.Helper()
	const settled = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
	got, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](settled+".then(() => String("+expression+"))", chromedp.EvalAwaitPromise))
	if err != nil || got != want {
		t.Errorf("%s: got %q and %v, want %q", what, got, err, want)
	}
}

// keep saves a picture, which go test keeps if it is given -artifacts.
func (t tab) keep(name string, picture chromedp.Action[[]byte]) {
	if err := os.WriteFile(filepath.Join(t.ArtifactDir(), name), mattest.Must(chromedp.Run(t.ctx, picture)), 0o666); err != nil {
		t.Fatal(err)
	}
}

// shown selects the elements that can be seen.
func shown(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())", selector)
}

func (t tab) expectLegible(width int, paper string) {
	t.Helper()
	t.expect("the paper", "getComputedStyle(document.body).backgroundColor", paper)
	t.expect("what runs off the page", fmt.Sprintf("%s.filter(e => e.getBoundingClientRect().right > %d).length",
		shown("p, li, h3, figure, canvas, .scroll"), width), "0")
	t.expect("small print", shown("p, li, td, th, .axis, .key span, figcaption")+".filter(e => "+
		"parseFloat(getComputedStyle(e).fontSize) < 11).length", "0")
	t.expect("axes with no name or unit", shown(".axis")+`.filter(e => !/\(|\[|units|damping/.test(e.textContent)).map(e => e.textContent)`, "")
	t.expect("charts that are blank", shown("figure")+`.filter(figure => {
		const canvas = figure.querySelector("canvas");
		if (!canvas || canvas.clientWidth < 280) return true;
		const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
		return !pixels.some((red, i) => i % 4 == 0 && Math.abs(red - pixels[i + 2]) > 60);
	}).map(figure => figure.innerText)`, "")
}

func TestThePageInABrowser(t *testing.T) {
	const light, dark = "rgb(255, 255, 255)", "rgb(20, 24, 30)"
	later := simulated(heaters, 1, 300)
	later[3].Inputs = linalg.From(later[3].Inputs).Scale(-2).Dense()
	page, _ := render(t, tuned(), report.Settings{Logs: later})
	tab := open(t, page)
	tab.expect("the charts", shown("canvas")+".length > 12", "true")
	tab.expectLegible(1200, light)
	tab.keep("desktop.png", chromedp.FullScreenshot(100))

	firstListed := `document.querySelector("#fleet td").textContent`
	tab.expect("the worst plant", firstListed, later[3].Plant)
	tab.do(chromedp.Click("#fleet th button"))
	tab.expect("the first by name", firstListed, later[0].Plant)
	tab.do(chromedp.Click(`a[data-choose="2"]`))
	tab.expect("the plant that was chosen", shown(".name")+".map(e => e.firstChild.textContent.trim())",
		strings.Join(slices.Repeat([]string{later[3].Plant}, 3), ","))
	tab.expect("a chart in view", "void "+shown("#plant .u-over")+"[0].scrollIntoView({block: 'center'})", "undefined")
	tab.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, 600, 450))
	tab.expect("the values under the pointer", shown("output")+".some(e => /measured \\d/.test(e.textContent))", "true")
	tab.do(chromedp.Click(`a[data-choose="1"]`))

	tab.do(chromedp.EmulateViewport(360, 740))
	tab.emulate("", "dark")
	tab.expectLegible(360, dark)
	tab.keep("phone.png", chromedp.FullScreenshot(100))
	tab.keep("printed.pdf", chromedp.PrintToPDF())

	tab.do(chromedp.EmulateViewport(700, 1000))
	tab.emulate("print", "dark")
	tab.expectLegible(700, light)
	tab.expect("tables that are cut off", shown("table")+".filter(e => e.getBoundingClientRect().right > 681).length", "0")
}

func TestNamesStayTextInABrowser(t *testing.T) {
	const name = `</script><img src=x onerror="document.title=1">&'` + "\x1b"
	logs := simulated(datasets.Simulation{Plants: 3}, 0, 100)
	logs[0].Plant = name
	page, _ := render(t, fitted(t, logs, fleet.Settings{States: []string{name, "b", "c", "d"}}), report.Settings{Plant: name, Logs: logs})
	tab := open(t, page)
	tab.expect("elements that a name made", `document.querySelectorAll("img, link, iframe").length`, "0")
	tab.expect("the name", shown(".name")+"[1].textContent", words.Printable(name))
	tab.expectLegible(1200, "rgb(255, 255, 255)")
}
