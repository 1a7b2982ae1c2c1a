## Times whole frames of the workload that WORKLOAD names, and prints their median.
extends "res://crowds.gd"

var _samples := PackedInt64Array()
var _sample_began := 0

@onready var _workload := OS.get_environment("WORKLOAD")
@onready var _is_cycle := _workload.begins_with("cycle")
@onready var _frames_per_sample := CYCLE if _is_cycle else 1
@onready var _wanted := (5 if size > 10_000 else 11) if _is_cycle else (41 if size > 10_000 else 101)
@onready var _warm_up := 2 if _is_cycle else 20


func _ready() -> void:
	call(_workload)
	_warm_up += extra_warm_up


func _process(_delta: float) -> void:
	var now := Time.get_ticks_usec()
	var phase := frame % _frames_per_sample
	if phase == timed_frames % _frames_per_sample and frame > _warm_up * _frames_per_sample:
		_samples.append(now - _sample_began)
	if phase == 0:
		_sample_began = now
	if _samples.size() < _wanted and figure == null:
		each_frame.call()
		frame += 1
		return
	if figure == null:
		_samples.sort()
		figure = _samples[_wanted >> 1]
	print("result %d %d" % [figure, Proof.total() + proof.call()])
	set_process(false)
	get_tree().quit()
