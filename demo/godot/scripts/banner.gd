## Announces waves and levels.
extends Label

var _fade: Tween


func _ready() -> void:
	BevyAppSingleton.events.wave_began.connect(func(wave: int): _announce("Wave %d" % wave))
	BevyAppSingleton.events.leveled_up.connect(func(level: int): _announce("Level %d!" % level))


func _announce(news: String) -> void:
	text = news
	if _fade:
		_fade.kill()
	_fade = create_tween()
	_fade.tween_property(self, "modulate:a", 0.0, 1.5).from(1.0).set_ease(Tween.EASE_IN).set_trans(Tween.TRANS_CUBIC)
