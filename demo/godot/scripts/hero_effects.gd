## How the hero looks. Its rules are in `hero.rs`.
extends SwarmHero

var _shake := 0.0


func _ready() -> void:
	BevyAppSingleton.events.bitten.connect(func(bite: int): _shake = bite)


func _process(delta: float) -> void:
	$Body.modulate.a = 0.4 if fmod(safe_for, 0.2) > 0.1 else 1.0
	_shake = move_toward(_shake, 0.0, 50.0 * delta)
	$Camera.offset = Vector2.from_angle(randf() * TAU) * _shake
