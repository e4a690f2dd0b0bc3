package main

import (
	"context"
	"slices"
)

// point is one line of the contract. A test keeps this table and the one in docs/mcpd.md in step.
type point struct {
	id, claim string
	depends   dependence
	// needs lists earlier points that must be ok.
	needs []string
	// try is nil for a point that cannot be tried safely, and then whyNot says why.
	try    func(*lab, context.Context) finding
	whyNot string
}

// dependence says whether the product depends on a point.
type dependence string

const (
	yes dependence = "yes"
	// eitherWay is a point with several answers that the product handles. It fails on any other answer.
	eitherWay dependence = "either way"
	no        dependence = "no"
)

func tried(id, claim string, depends dependence, try func(*lab, context.Context) finding, needs ...string) point {
	return point{id: id, claim: claim, depends: depends, try: try, needs: needs}
}

func untried(id, claim string, depends dependence, whyNot string) point {
	return point{id: id, claim: claim, depends: depends, whyNot: whyNot}
}

// points are tried in this order.
var points = []point{
	tried("list", "The list of rows is a bare JSON array", yes, (*lab).list),
	tried("token", "A request with no token gets 401", no, (*lab).noToken, "list"),
	tried("projects", "The list of projects is a bare JSON array", yes, (*lab).projects, "list"),

	tried("create", "POST creates a row as it was sent", yes, (*lab).create, "list"),
	tried("get", "GET finds a row by id and by name", yes, (*lab).get, "create"),
	tried("listed", "The list has every row, in one page", yes, (*lab).listed, "create"),
	tried("unique", "A create on a name that is taken gets 409", yes, (*lab).unique, "create"),
	tried("update", "PUT by id changes only the fields that it sends", yes, (*lab).update, "create"),
	tried("extra-config", "extraConfig is replaced or merged", eitherWay, (*lab).extraConfig, "update"),
	tried("clear-url", `url is cleared by "" or by null`, eitherWay, (*lab).clearURL, "update"),
	tried("type", "A row's type cannot change", no, (*lab).changeType, "update"),
	tried("rename", "A row's name cannot change", no, (*lab).rename, "update"),
	tried("delete", "DELETE by id removes a row", yes, (*lab).delete, "create"),
	tried("statuses", "A write succeeds with 200, 201 or 204", eitherWay, (*lab).successStatuses, "update", "delete"),
	tried("private", "A create can make a private row", yes, (*lab).private, "create"),

	tried("infer", "A row answers a chat that names no model", yes, (*lab).infer, "list"),
	tried("thinking", "A thinking model may answer with no content", no, (*lab).thinking, "infer"),
	tried("usage", "usage passes through", no, (*lab).usage, "infer"),
	tried("copy", "A new copy of a row answers at once", yes, (*lab).inferOnCopy, "update", "infer"),
	tried("stream", "A stream ends with data: [DONE]", yes, (*lab).stream, "copy"),
	tried("tools", "Tools pass through", no, (*lab).tools, "copy"),
	tried("format", "response_format passes through", no, (*lab).format, "copy"),
	tried("any-model", "PUT changes the model, to any string", yes, (*lab).anyModel, "update"),
	tried("row-model", "A model that is not served gets no answer", no, (*lab).rowModel, "any-model", "copy"),
	tried("errors", "A backend's error passes through or is quoted", eitherWay, (*lab).backendError, "row-model"),
	tried("stream-error", "A refused stream is a status or an event", eitherWay, (*lab).streamError, "errors", "stream"),
	tried("request-model", "A request's model is used or ignored", eitherWay, (*lab).requestModel, "errors"),

	untried("hidden", "The list leaves out rows hidden from the token", yes, "it needs a second user"),
	untried("hidden-status", "A hidden row gets 403 or 404", eitherWay, "it needs a second user"),
	untried("run", "An inference needs run:llms", no, "it needs a token without that permission"),
	untried("login", "A login lasts 30 days", no, "it would take 30 days"),
	untried("pat", "A mcpctl_pat_ token does not reach the rows", no, "it needs such a token"),
	untried("key-check", "A write of url or apiKeyRef tries the key", no, "it needs a Secret with a wrong key"),
	untried("cloud", "A row with no url calls its type's public cloud", no, "it would send a prompt to a public cloud"),
	untried("gemini-cli", "A gemini-cli row cannot infer", no, "it might start a program on mcpd's machine"),
	untried("in-use", "Deleting a row that an agent uses gets 409 or 500", eitherWay, "it would have to write an agent"),
	untried("project-row", "A project names a row, and may name a model", yes, "it would have to write a project"),
	untried("rate", "About 100 requests a minute, then 429", no, "it would block your services for up to a minute"),
	untried("defaults", "Names have rules, and tier has a default", no, "a row with another name or no tier could win a tier"),
}

func pointByID(id string) point {
	return points[slices.IndexFunc(points, func(p point) bool { return p.id == id })]
}
