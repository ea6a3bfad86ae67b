package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"slices"
	"strings"

	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/words"
)

var (
	//go:embed page/page.html
	pageText string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/charts.js
	chartsScript string
	//go:embed page/page.js
	pageScript string

	//go:embed page/uplot/uPlot.min.css
	plotStyle string
	//go:embed page/uplot/uPlot.iife.min.js
	plotScript string
	//go:embed page/uplot/LICENSE
	plotLicence string
)

var pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{"text": words.Printable}).Parse(pageText))

type page struct {
	Title, Summary, Noun string
	Cards                []card
	Remarks              []string
	Fleet, Learning      []block
	Plants               []plantParts

	Style template.CSS
	// Script is all that the page may run, as ScriptHash tells the browser.
	Script     template.JS
	ScriptHash string
}

// plantParts answers three of the reader's questions for one plant.
type plantParts struct {
	Name                    string
	Cards                   []card
	Level                   verdict.Level
	Plant, Controller, Next []block
}

// size estimates the bytes that the parts take.
func (p plantParts) size() int {
	var text bytes.Buffer
	// Rendering the page has the error.
	_ = pageTemplate.ExecuteTemplate(&text, "blocks", slices.Concat(p.Plant, p.Controller, p.Next))
	return text.Len()
}

// block is a titled part of the page. Any of its fields may be empty.
type block struct {
	Title, Text string
	Items       []string
	Tables      []table
	Charts      []chart
	Channels    []channel
}

// channel is charts that the reader can fold away.
type channel struct {
	Name   string
	Charts []chart
}

// Open says whether a block's channel starts unfolded.
func (block) Open(channel int) bool { return channel < 4 }

type table struct {
	Head []string
	Rows []row
	// Class is ranking for the table whose last columns a phone leaves out.
	Class    string
	Sortable bool
}

type row struct {
	// Linked says that the first cell names a plant in detail.
	Linked bool
	// Odd says that it is unlike its fleet.
	Odd bool
	// Level, unless it is nil, comes after the first cell.
	Level *verdict.Level
	Cells []string
}

// tablesOf cuts rows into tables that fit a printed page, each with the first column.
func tablesOf(rows [][]string) (tables []table) {
	const widest = 6
	for from := 1; from < len(rows[0]) && len(rows) > 1; from += widest {
		part := func(cells []string) []string {
			return slices.Concat(cells[:1], cells[from:min(from+widest, len(cells))])
		}
		t := table{Head: part(rows[0])}
		for _, cells := range rows[1:] {
			t.Rows = append(t.Rows, row{Cells: part(cells)})
		}
		tables = append(tables, t)
	}
	return tables
}

// shortened returns the first part of a large table, and a sentence on where the rest is.
func shortened(rows [][]string, rest string) ([]table, string) {
	const mostRows, mostColumns = 120, 25
	if len(rows) <= mostRows && len(rows[0]) <= mostColumns {
		return tablesOf(rows), ""
	}
	rows = slices.Clone(rows[:min(len(rows), mostRows)])
	for i, cells := range rows {
		rows[i] = cells[:min(len(cells), mostColumns)]
	}
	return tablesOf(rows), " This is the first part; " + rest + " has it all."
}

func (p page) render() ([]byte, error) {
	script := "/* uPlot\n" + plotLicence + "*/\n" + plotScript + "\n" + chartsScript + "\n" + pageScript
	// A browser hashes the script after it has made its line ends plain.
	script = strings.ReplaceAll(script, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	p.Style, p.Script = template.CSS(plotStyle+pageStyle), template.JS(script)
	p.ScriptHash = base64.StdEncoding.EncodeToString(hash[:])
	var text bytes.Buffer
	err := pageTemplate.Execute(&text, p)
	return text.Bytes(), err
}

// card is a verdict, with the plants whose details it leads to.
type card struct {
	verdict.Summary
	Links []string
}
