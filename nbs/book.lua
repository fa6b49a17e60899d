-- What the book needs beyond nbdev: links that land on the code, and no scripts from the network.

local function read_public_names()
  local names = {}
  for line in io.lines(quarto.project.directory .. "/arguments.qmd") do
    local name = line:match("{#py%-([%w_]+)}$")
    if name then names[name] = true end
  end
  return names
end

local public = read_public_names()
local for_readme = quarto.doc.is_format("gfm")

-- nbdev links every word in backticks that some module defines. A public name goes to its
-- arguments and any other to its code, but a plain word such as `fit` could mean several things.
local function link_name(link)
  local page = link.target:match("^(/.*%.html)#")
  local name = pandoc.utils.stringify(link.content):gsub("%(%)$", "")
  if for_readme or not (public[name] or name:match("^[%w_]*[%u_][%w_]*$")) then
    return link.content
  end
  link.target = (public[name] and "/arguments.html" or page) .. "#py-" .. name
  return link
end

function Link(link)
  if link.target:match("^/.*%.html#") then return link_name(link) end
  -- nbdev also links a name that is a link's text already, which leaves its markup showing.
  if pandoc.utils.stringify(link.content):match("^%[.*%]%(/.*%)$") then
    link.content = link.content:filter(function(part) return part.t == "Code" end)
  end
  -- The README sits one folder above the notebooks.
  if for_readme and link.target:match("%.ipynb$") then link.target = "nbs/" .. link.target end
  return link
end

-- A plain Markdown image keeps its description on a git host.
function Image(image)
  if for_readme then return pandoc.Image(image.attributes["fig-alt"], image.src) end
end

-- Browsers set MathML's primes too high, and put no space around "log" in "log t".
function Math(formula)
  if for_readme then return end
  formula.text = formula.text:gsub("'", "\\text{′}")
  formula.text = formula.text:gsub("([%w}])%s*(\\log%f[%A])", "%1\\,%2")
  formula.text = formula.text:gsub("(\\log)%f[%A]%s*([%w\\])", "%1\\,%2")
  return formula
end

-- A chapter's long list of imports is folded away.
local function is_import_list(text)
  local rest, count = ("\n" .. text):gsub("%b()", ""):gsub("\n[^\n]*%f[%w]import [^\n]*", "")
  return count > 4 and not rest:match("%S")
end

-- Each function or class gets an anchor, and its cell is marked as a definition.
function CodeBlock(code)
  if for_readme or not code.classes:includes("cell-code") then return end
  if is_import_list(code.text) then
    code.attributes["code-fold"], code.attributes["code-summary"] = "true", "Imports"
    return code
  end
  local anchors = {}
  for keyword, name in ("\n" .. code.text):gmatch("\n(%l+) ([%w_]+)[(:]") do
    if keyword == "def" or keyword == "class" then
      table.insert(anchors, pandoc.RawBlock("html", '<div id="py-' .. name .. '"></div>'))
    end
  end
  if #anchors > 0 then
    table.insert(anchors, code)
    return pandoc.Div(anchors, { class = "definition" })
  end
end

-- Quarto loads jQuery and RequireJS from a CDN wherever a cell shows a table. No page uses them.
function Meta(meta)
  local includes = meta["header-includes"]
  if not includes then return end
  meta["header-includes"] = includes:map(function(include)
    return include:walk({
      RawBlock = function(raw)
        if raw.text:match("cdn%.jsdelivr%.net") then return {} end
      end,
    })
  end)
  return meta
end
