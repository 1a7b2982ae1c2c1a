# In GDScript, because Godot logs from any thread and Rust classes are for the main one.
extends Logger

var _mutex := Mutex.new()
var _entries := []


func _log_error(_function, file, line, code, rationale, _notify, kind, _backtraces):
	var title: String = ["ERROR", "WARNING", "SCRIPT ERROR", "SHADER ERROR"][kind]
	_add(true, "%s: %s (%s:%d)" % [title, rationale if rationale else code, file, line])


func _log_message(message, is_error):
	_add(is_error, message.strip_edges())


func _add(is_problem: bool, text: String) -> void:
	_mutex.lock()
	_entries.append([is_problem, text])
	_mutex.unlock()


func take() -> Array:
	_mutex.lock()
	var entries := _entries
	_entries = []
	_mutex.unlock()
	return entries
