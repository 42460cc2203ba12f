-- The functions behind :Dmalens.
local M = {}

local REPORT = 'dmalens://simulation'

local function complain(message)
  vim.notify('dmalens: ' .. message, vim.log.levels.ERROR)
end

---@return vim.lsp.Client?
local function client_of(buffer)
  local client = vim.lsp.get_clients({ name = 'dmalens', bufnr = buffer })[1]
  if not client then
    complain('the server is not attached to this buffer. See :checkhealth dmalens')
  end
  return client
end

local SHOWN = { ['dmalens.simulate'] = 'report', ['dmalens.pictures'] = 'pictures' }

local function is_script(buffer)
  return vim.bo[buffer].filetype == 'python'
end

local function report_buffer()
  local buffer = vim.fn.bufadd(REPORT)
  vim.bo[buffer].buftype = 'nofile'
  vim.bo[buffer].swapfile = false
  vim.bo[buffer].bufhidden = 'wipe'
  vim.fn.bufload(buffer)
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer })
  return buffer
end

local function show_report(text)
  local buffer, lines = report_buffer(), vim.split(text, '\n', { trimempty = true })
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  if vim.fn.bufwinid(buffer) == -1 then
    local height = math.max(math.min(#lines + 1, math.floor(vim.o.lines / 2)), 1)
    local place = { split = 'below', win = -1, height = height, style = 'minimal' }
    local options = vim.wo[vim.api.nvim_open_win(buffer, false, place)][0]
    options.linebreak, options.breakindent = true, true
  end
end

local function run_script(buffer, show, on_result)
  require('dmalens.script').run(buffer, show, function(result)
    if type(result.failure) == 'string' then
      show_report(result.output .. result.failure)
    else
      on_result(result)
    end
  end)
end

local function execute(command, entry, buffer, on_result)
  if is_script(buffer) then
    return run_script(buffer, SHOWN[command], on_result)
  end
  local client = client_of(buffer)
  if not client then
    return
  end
  local subject = { uri = vim.uri_from_bufnr(buffer), entry = entry }
  if buffer == vim.api.nvim_get_current_buf() then
    subject.position = vim.lsp.util.make_position_params(0, client.offset_encoding).position
  end
  client:request('workspace/executeCommand', { command = command, arguments = { subject } }, function(err, result)
    if err then
      return complain(err.message)
    end
    on_result(result)
  end, buffer)
end

--- Shows the simulator's report in a split.
---@param entry string? one sequence or function; all of them if nil
function M.simulate(entry)
  execute('dmalens.simulate', entry, vim.api.nvim_get_current_buf(), function(result)
    show_report(result.text)
  end)
end

--- Runs the Python file with `--dry`, and shows the findings on its lines.
function M.run()
  local buffer = vim.api.nvim_get_current_buf()
  if not is_script(buffer) then
    return complain('`run` is for a Python buffer; IR is checked as you type')
  end
  run_script(buffer, nil, function(result)
    vim.notify('dmalens: ' .. result.verdict)
  end)
end

--- Writes the pictures to the cache, and opens them in the browser.
---@param entry string?
---@param buffer integer?
function M.pictures(entry, buffer)
  buffer = buffer or vim.api.nvim_get_current_buf()
  local source = vim.api.nvim_buf_get_name(buffer)
  execute('dmalens.pictures', entry, buffer, function(result)
    local folder = vim.fs.joinpath(vim.fn.stdpath('cache'), 'dmalens')
    local path = ('%s/%s-%s.html'):format(folder, vim.fn.fnamemodify(source, ':t:r'), vim.fn.sha256(source):sub(1, 8))
    local is_written, cause = pcall(function()
      vim.fn.mkdir(folder, 'p')
      vim.fn.writefile(vim.split(result.html, '\n'), path)
    end)
    if not is_written then
      return complain(('cannot write %s: %s'):format(path, cause))
    end
    local _, no_browser = vim.ui.open(path)
    vim.notify(('dmalens: wrote %s%s'):format(path, no_browser and ', but found no browser to open it' or ''))
  end)
end

--- Applies every safe fix in the buffer. In Python, it offers those of the last run.
function M.fix()
  if is_script(0) then
    require('dmalens.script').fix(vim.api.nvim_get_current_buf())
  elseif client_of(0) then
    vim.lsp.buf.code_action({ apply = true, context = { only = { 'source.fixAll.dmalens' }, diagnostics = {} } })
  end
end

return M
